"""Control flow and lists that TensorFlow's libraries build for rarer purposes."""

from tensorflow.python.ops import control_flow_ops

from tests.ops.harness import case, tf


@case
def gradient_of_compiled_cond(t):
    """Under XLA a branch pads its outputs with FakeParam."""
    x = t.input(t.normal(3))
    for truth in (True, False):
        flag = t.input(truth)
        context = control_flow_ops.XLAControlFlowContext()
        context.Enter()
        y = tf.cond(flag, lambda: tf.reduce_sum(tf.exp(x * x)) * x, lambda: tf.tanh(x * 2) * x)
        gradient = tf.gradients(y, x)
        context.Exit()
        t.check([y, gradient])
    fake = t.op("FakeParam", dtype=tf.float32, shape=[2, None])
    assert t.on_target(fake).shape == (2, 0)


@case
def device_index(t):
    for names in (["GPU", "CPU"], ["CPU"], ["TPU", "GPU"]):
        index = t.on_target(t.op("DeviceIndex", device_names=names))
        assert index == (names + ["CPU"]).index("CPU")


@case(each=["Copy", "CopyHost"])
def copies(t, name):
    t.check(t.op(name, t.normal(2, 3)))


@case(v2=False)
def jacobian_of_tensor_array(t):
    from tensorflow.python.ops.parallel_for import gradients  # Not in TensorFlow 1.1.

    x = t.input(t.normal(3, 2))
    array = tf.TensorArray(tf.float32, 3, clear_after_read=False).unstack(x)
    y = array.read(0) * array.read(2) + array.read(0)
    t.check(gradients.jacobian(y, x))


@case
def joined_lists(t):
    def listed(rows):
        return t.op("TensorListFromTensor", t.normal(rows, 2), [2])

    def joined(a, b):
        both = t.op("TensorListConcatLists", a, b, element_dtype=tf.float32)
        return t.op("TensorListStack", both, [2], element_dtype=tf.float32)

    three = listed(3)
    t.check([joined(three, listed(1)), joined(listed(0), three), joined(three, three)])
    integers = t.op("TensorListFromTensor", t.integers(0, 9, 1, 2), [2])
    t.error(joined(three, tf.placeholder_with_default(integers, [])), match="TensorList of")
