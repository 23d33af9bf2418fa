"""Control flow, calls, variables, and the containers that loops carry."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, MOVED, OLD_CLIENTS, case, ints, tf

F32 = tf.float32


@case(each=["Identity", "StopGradient", "PreventGradient", "GuaranteeConst", "Snapshot"])
def passing_on(t, name):
    for dtype in MOVED[:-1]:
        t.check([t.op(name, t.sample(dtype, 2, 3)), t.op(name, t.sample(dtype, 0))])


@case
def copies_and_truth(t):
    t.check(t.op("DeepCopy", t.normal(2, 3)))
    t.check(tf.identity_n([t.input(t.normal(2)), t.input(t.sample(object, 1))]))
    for value in (
        np.float32(0),
        np.float32(np.nan),
        np.int64(3),
        t.normal(0),
        np.zeros(2),
        b"",
        b"a",
    ):
        t.check(t.op("ToBool", np.asarray(value, object if isinstance(value, bytes) else None)))


@case(clients=["1.1"])
def second_placeholder(t):
    x = t.op("PlaceholderV2", dtype=F32, shape=[2])
    t.run(-x, {x: [1, 2]})
    t.error(-x, match="You must feed")


def loops(t):
    """Nested loops and branches, with shapes that change, and their gradients."""
    x, n = t.input(t.normal(3)), t.input(np.int32(3))

    def inner(j, g):
        return j + 1, tf.cond(tf.equal(j, 1), lambda: g * x, lambda: tf.tanh(g) + x)

    def outer(i, h):
        return i + 1, tf.while_loop(lambda j, _: j <= i, inner, [0, h])[1]

    def grow(i, h):
        return i + 1, tf.concat([h * 2, tf.sin(h[:1]) * x], 0)

    any_length = [tf.TensorShape([]), tf.TensorShape([None])]
    start = tf.placeholder_with_default(x, [None])
    results = [
        tf.while_loop(lambda i, _: i < n, outer, [0, x])[1],
        tf.while_loop(lambda i, _: i < n, grow, [0, start], any_length)[1],
        tf.cond(n > 2, lambda: tf.boolean_mask(x, x > 0) * 3, lambda: x * x),
    ]
    t.check([results, [tf.convert_to_tensor(tf.gradients(y * y, x)[0]) for y in results]])


@case(clients=ALL_CLIENTS, v2=False)
def switch_and_merge_loops(t):
    loops(t)


@case
def functional_loops(t):
    loops(t)


@case(clients=ALL_CLIENTS, v2=False)
def references_in_control_flow(t):
    v = tf.Variable([1.0, 2.0])
    t.initialize()
    reference = v.op.outputs[0]
    entered = t.op("RefEnter", t.op("RefIdentity", reference), frame_name="frame")
    limit = t.op("Enter", t.input(np.float32(20)), frame_name="frame", is_constant=True)
    axis = t.op("Enter", 0, frame_name="frame", is_constant=True)
    merged = t.op("RefMerge", [entered, entered])[0]
    small = tf.less(t.op("Max", merged, axis), limit)
    done, going = t.op("RefSwitch", merged, t.op("LoopCond", small))
    doubled = tf.assign_add(going, going + going)
    merged.op._update_input(1, t.op("RefNextIteration", doubled))
    t.run(tf.identity(t.op("RefExit", done)))


@case
def branches_and_calls(t):
    x, v = t.input(t.normal(3)), tf.Variable(1.0)
    t.initialize()
    for index in -1, 0, 1, 2, 7:
        pure = tf.switch_case(t.input(np.int32(index)), [lambda: x, lambda: -x, lambda: x * x])
        t.gradients(pure, [x])
        t.run(tf.switch_case(t.input(np.int32(index)), [lambda: v.assign_add(1), lambda: v * 3]))
    t.gradients(tf.function(lambda a: tf.sin(a) * a, autograph=False)(x), [x])


@case(clients=["1.14"], v2=False)
def old_functions(t):
    from tensorflow.python.framework import function

    @function.Defun(F32, F32)
    def sum_and_difference(a, b):
        return a + b, a - b

    @function.Defun(F32)
    def outer(a):
        return tf.multiply(*sum_and_difference(a, tf.exp(a)))

    t.check(outer(t.input(t.normal(3))))


@case(each=MOVED)
def resource_variable_of(t, dtype):
    v = tf.Variable(t.input(t.sample(dtype, 2, 3)), shape=tf.TensorShape(None))
    t.run(tf.is_variable_initialized(v))
    t.error(v.read_value())
    t.run(v.initializer)
    t.run([v, t.op("VariableShape", v.handle)])
    for shape in (2, 3), (), (0, 2):
        t.run(v.assign(t.input(t.sample(dtype, *shape))))
    t.run(t.op("DisableCopyOnRead", v.handle))
    t.run(t.op("DestroyResourceOp", v.handle))
    t.run(tf.is_variable_initialized(v))


@case
def resource_counter(t):
    counter = tf.Variable(0, dtype=tf.int64)
    t.initialize()
    for _ in range(4):
        t.step(counter.count_up_to(2))


@case(clients=ALL_CLIENTS, v2=False)
def reference_variables(t):
    v = t.op("Variable", shape=[2], dtype=F32)
    t.error(tf.assign(v, t.input(t.normal(3), static=False)))
    t.run(tf.assign(v, t.input(t.normal(2))))
    t.error(tf.assign_sub(v, t.input(t.normal(1), static=False)))
    scratch = t.op("TemporaryVariable", shape=[2], dtype=F32, var_name="scratch")
    total = tf.assign_add(tf.assign(scratch, v), t.input(t.normal(2)))
    result = t.op("DestroyTemporaryVariable", total, var_name="scratch")
    t.run(result)
    t.run(result)


def containers(t):
    x, n = t.input(t.normal(4, 2)), t.input(np.int32(4))
    rows = tf.TensorArray(F32, n, clear_after_read=False).unstack(x)
    t.gradients(rows.read(1) * rows.read(1) + rows.read(3), [x])
    t.gradients(rows.gather(t.input(ints(3, 0))) * 2, [x])
    t.gradients(tf.square(rows.concat()), [x])
    t.gradients(tf.TensorArray(F32, 4).scatter(t.input(ints(2, 0, 3, 1)), x).stack() * x, [x])
    parts = tf.TensorArray(F32, 2, infer_shape=False, clear_after_read=False)
    parts = parts.split(x, t.input(ints(1, 3, dtype=np.int64)))
    t.check([parts.read(1), parts.concat(), parts.size()])
    grown = tf.TensorArray(F32, 0, dynamic_size=True).write(0, x[0]).write(1, x[1])
    t.check([grown.stack(), grown.size()])
    words = t.input(t.sample(object, 3))
    t.check(tf.map_fn(lambda word: word, words))
    t.error(rows.read(t.input(np.int32(4))))


@case(clients=ALL_CLIENTS, v2=False)
def tensor_arrays(t):
    containers(t)
    array = tf.TensorArray(F32, 2).write(0, t.input(t.normal(2)))
    t.error(array.write(0, t.input(t.normal(2))).flow)
    with tf.control_dependencies([array.read(0)]):
        t.error(array.read(0))
    t.run(array.close())


@case
def tensor_arrays_as_lists(t):
    containers(t)


def stack_of(t, version, handle):
    first, second = t.input(t.normal(2)), t.input(t.normal(3, 1))
    with tf.control_dependencies([t.op("StackPush" + version, handle, first)]):
        pushed = t.op("StackPush" + version, handle, second)
    with tf.control_dependencies([pushed]):
        top = t.op("StackPop" + version, handle, elem_type=F32)
    with tf.control_dependencies([top]):
        bottom = t.op("StackPop" + version, handle, elem_type=F32)
    with tf.control_dependencies([bottom]):
        t.run([top, bottom, t.op("StackClose" + version, handle)])


@case(clients=OLD_CLIENTS)
def old_stacks(t):
    stack_of(t, "", t.op("Stack", elem_type=F32))


@case
def stacks(t):
    stack_of(t, "V2", t.op("StackV2", -1, elem_type=F32))


@case
def tensor_lists(t):
    def stacked(items):
        return t.op("TensorListStack", items, [2], element_dtype=F32)

    rows, positions = t.normal(2, 2), ints(3, 1)
    scattered = t.op("TensorListScatterV2", rows, positions, [2], 5)
    t.check(stacked(scattered))
    t.check(stacked(t.op("TensorListScatter", rows, positions, [2])))
    t.check(stacked(t.op("TensorListScatterIntoExistingList", scattered, rows, ints(0, 5))))
    t.check(stacked(t.op("TensorListResize", scattered, t.input(np.int32(2)))))
    whole = t.op("TensorListFromTensor", rows, [2])
    t.check(t.op("TensorListConcat", whole, element_dtype=F32, element_shape=[2]))
    t.check(t.op("TensorListElementShape", scattered, shape_type=tf.int64))
    t.check(stacked(tf.add_n([scattered, t.op("ZerosLike", scattered), scattered])))
    empty = t.op("EmptyTensorList", [2], -1, element_dtype=F32)
    longer = t.op("TensorListPushBack", empty, t.normal(2))
    t.check([t.op("TensorListLength", items) for items in (empty, longer)])
    t.check(t.op("TensorListPopBack", longer, [2], element_dtype=F32)[1])
    t.error(t.op("TensorListPopBack", empty, [2], element_dtype=F32)[1])


@case
def optionals(t):
    def value_of(optional):
        return t.op("OptionalGetValue", optional, output_types=[F32], output_shapes=[[2]])

    some, none = t.op("OptionalFromValue", [t.input(t.normal(2))]), t.op("OptionalNone")
    t.check([t.op("OptionalHasValue", some), t.op("OptionalHasValue", none)])
    t.check([value_of(tf.add_n([some, some])), value_of(t.op("ZerosLike", some))])
    t.error(value_of(none))


@case(clients=ALL_CLIENTS, v2=False)
def gated_gradient_of_a_loop(t):
    """minimize() puts an Identity before the Exit that carries an initial value's gradient."""
    start, gain = tf.Variable([1.0, 2.0]), tf.Variable(0.5)
    result = tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x * gain), [0, start * 2])[1]
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(result))
    t.initialize()
    t.run(step)
    t.run([start, gain])
