"""While, If and Case as functional ops, stateless and stateful, with TensorLists and gradients."""

from common import tf

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True


def run(env):
    x, mode = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.int32, [])
    kernel = tf.get_variable("kernel", [3, 3])
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)

    def body(i, h, history):
        h = tf.cond(i % 2 < 1, lambda: tf.tanh(tf.linalg.matvec(kernel, h)), lambda: 0.5 * h)
        h += rows.read(i)
        return i + 1, h, history.write(i, h)

    history = tf.while_loop(
        lambda i, *_: i < tf.shape(x)[0],
        body,
        [0, tf.ones([3]), tf.TensorArray(tf.float32, 0, dynamic_size=True)],
    )[2].stack()
    stateful = tf.switch_case(mode, [lambda: tf.matmul(history, kernel), lambda: tf.sin(history)])
    stateless = tf.switch_case(mode, [lambda: x * x, lambda: tf.exp(x), lambda: -x])
    mapped = tf.map_fn(lambda row: row * tf.reduce_sum(row), stateless)
    chosen = tf.cond(mode > 0, lambda: stateful * mapped, lambda: stateful + mapped)
    fetches = [history, chosen, tf.gradients(tf.reduce_sum(chosen), [x, kernel])]

    sess = env.start()
    return {
        "mode_%d" % m: sess.run(fetches, {x: env.normal(n, 3), mode: m})
        for m, n in ((0, 4), (1, 1), (7, 5))
    }
