"""Functions of TensorFlow 1, whose gradients the server derives, and the ops that call them."""

import itertools

import numpy as np
from tensorflow.python.framework import function
from tensorflow.python.ops import functional_ops

from tests.ops.harness import case, tf

CLIENTS = ["1.14", "2.19"]
NUMBERS = itertools.count()
UNARY = """Abs Acos Asin Asinh Atan Atanh Cos Cosh Elu Exp Expm1 LeakyRelu Log Log1p LogSoftmax Neg
    Reciprocal Relu Relu6 Rsqrt Sigmoid Sin Sinh Softmax Softplus Sqrt Square Tan Tanh"""
BINARY = "Add DivNoNan Maximum Minimum Mul Pow RealDiv SquaredDifference Sub"


def agrees_with_inline(t, body, *values):
    """TensorFlow's server has fewer rules than its client, so the client's are the oracle."""
    xs = [t.input(value) for value in values]
    called = function.Defun(*[x.dtype for x in xs], func_name="body_%d" % next(NUMBERS))(body)(*xs)
    inline = body(*xs)
    weights = tf.sin(tf.cast(tf.range(tf.size(inline)), inline.dtype))
    gradients = [
        [tf.convert_to_tensor(g) for g in tf.gradients(y, xs, tf.reshape(weights, tf.shape(y)))]
        for y in (called, inline)
    ]
    for got, wanted in zip(*t.on_target(gradients)):
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
    t.check(gradients[1])


@case(v2=False)
def gradients_of_formulas(t):
    for name in UNARY.split():
        agrees_with_inline(t, lambda x: t.op(name, x), t.uniform(0.1, 0.9, 2, 3))
    agrees_with_inline(t, lambda x: tf.acosh(x + 2), t.uniform(0.1, 0.9, 3))
    for name in BINARY.split():
        x, y = t.uniform(0.5, 2, 2, 1, 3), t.uniform(0.5, 2, 4, 1)
        agrees_with_inline(t, lambda a, b: t.op(name, a, b), x, y)


@case(v2=False)
def gradients_of_products(t):
    for first in False, True:
        for second in False, True:
            for batch in (), (2,):
                a = t.normal(*batch, *((4, 3) if first else (3, 4)))
                b = t.normal(*((5, 4) if second else (4, 5)))
                agrees_with_inline(t, lambda x, y: tf.matmul(x, y, first, second), a, b)


@case(v2=False)
def gradients_of_rearrangements(t):
    bodies = [
        lambda x: tf.reduce_sum(x, 0) * tf.reduce_mean(x, -1, keepdims=True),
        lambda x: tf.reduce_max(x, 1) + tf.reduce_min(x),
        lambda x: tf.concat([x, tf.transpose(tf.reshape(x, [3, 4])), x[:, 1:2]], 1),
        lambda x: tf.stack(tf.unstack(x, 3, axis=1)[::2] + [tf.reverse(x, [0])[:, 0]], 1),
        lambda x: tf.split(x, 2)[1] * tf.split(x, [1, 3])[0] + tf.slice(x, [1, 0], [2, -1]),
        lambda x: tf.where(x > 0, x, 2 * x) + tf.where_v2(x > 1, x[0], tf.stop_gradient(x)),
        lambda x: tf.add_n([x, tf.broadcast_to(x[0], [4, 3]), tf.fill([4, 3], x[1, 1])]),
        lambda x: tf.gather_nd(x, [[1], [1]]) + t.op("Gather", x, [3, 0]),
        lambda x: tf.cast(tf.cast(x, tf.float64) ** 2, tf.float32) + tf.to_float(tf.to_int32(x)),
        lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[0, 2, 1, 1], logits=x),
    ]
    for body in bodies:
        agrees_with_inline(t, body, t.normal(4, 3))

    def network(x, kernel, bias):
        y = tf.nn.bias_add(tf.nn.conv2d(x, kernel, [1, 2, 1, 1], "SAME"), bias)
        return tf.nn.avg_pool(tf.nn.max_pool(y, 2, 1, "VALID"), 2, 2, "SAME")

    agrees_with_inline(t, network, t.normal(2, 7, 6, 2), t.normal(3, 2, 2, 4), t.normal(4))


@case(clients=CLIENTS, v2=False)
def nested_functions_with_their_own_gradients(t):
    @function.Defun(tf.float32, tf.float32)
    def steep(x, dy):
        return 7 * dy * x

    @function.Defun(tf.float32, grad_func=steep)
    def inner(x):
        return tf.tanh(x)

    @function.Defun(tf.float32, tf.float32)
    def outer(x, unused):
        return inner(x) * x, tf.exp(x)

    x, other = t.input(t.normal(3)), t.input(t.normal(2))
    t.check(tf.gradients(inner(x), x) + tf.gradients(outer(x, other)[0], [x, other]))
    t.gradients(tf.nn.swish(x), [x])


@case(clients=["1.14"], v2=False)
def an_op_without_a_rule_is_named(t):
    x = t.input(t.normal(3))
    try:
        t.on_target(
            tf.gradients(function.Defun(tf.float32, func_name="f")(lambda z: tf.math.erfc(z))(x), x)
        )
        raise AssertionError("there was a gradient")
    except tf.errors.UnimplementedError as error:
        assert "GradientOfErfc" in error.message


@case(clients=CLIENTS, v2=False)
def counted_loops_and_remote_calls(t):
    @function.Defun(tf.int32, tf.float32)
    def body(i, total):
        return total * 2 + tf.to_float(i)

    x = t.input(t.normal(2))
    for bounds in (0, 5, 2), (4, -1, -1), (3, 3, 1):
        t.check(functional_ops.For(*[t.input(np.int32(n)) for n in bounds], [x], body))
    start = t.input(np.int32([0]), static=False)
    assert t.on_target(functional_ops.For(start, 0, 1, [1.5], body)) == [1.5]
    device = "/job:localhost/replica:0/task:0/cpu:0"
    t.check(functional_ops.remote_call(device, [tf.constant(3), x], [tf.float32], body))


@case(clients=CLIENTS, v2=False)
def a_batch_function_is_a_call(t):
    double = tf.nondifferentiable_batch_function(1, 4, 1000)(lambda x: 2 * x)
    t.check(double(t.input(t.normal(2, 3))))


@case(clients=CLIENTS, v2=False)
def dense_ctc_loss_updates_its_loop_variables_in_place(t):
    logits = t.input(t.normal(7, 2, 4))
    labels = tf.constant([[1, 2, 2], [3, 1, 0]])
    t.gradients(tf.nn.ctc_loss_v2(labels, logits, [3, 2], [7, 5]), [logits], 1e-4)


@case(clients=["1.14"])
def a_failed_assertion_explains_what_follows_it(t):
    t.error(tf.confusion_matrix([1, -1], [1, 2]), match="contains negative values")
