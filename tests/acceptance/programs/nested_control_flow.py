"""Gradients through nested while_loop, cond, map_fn and scan, also with zero iterations."""

from common import ALL, tf

GROUP = "models"
VERSIONS = ALL


def run(env):
    x, rounds = tf.placeholder(tf.float32, [4, 3]), tf.placeholder(tf.int32, [])
    kernel = tf.get_variable("kernel", [3, 3])

    def outer(i, h):
        def inner(j, g):
            return j + 1, tf.cond(
                tf.equal((i + j) % 2, 0), lambda: tf.tanh(tf.matmul(g, kernel)), lambda: g * 0.5 + x
            )

        return i + 1, tf.while_loop(lambda j, _: j <= i, inner, [0, h])[1]

    def running(row):
        return tf.scan(lambda total, item: tf.sin(total) + item * kernel[0, 0], row)

    looped = tf.while_loop(lambda i, _: i < rounds, outer, [0, x])[1]
    mapped = tf.cond(rounds > 1, lambda: tf.map_fn(running, looped), lambda: -looped)
    loss = tf.reduce_sum(tf.square(mapped)) + tf.reduce_sum(kernel)
    fetches = [looped, mapped, tf.gradients(loss, [x, kernel])]

    sess = env.start()
    return {
        "rounds_%d" % n: sess.run(fetches, {x: env.normal(4, 3), rounds: n}) for n in (4, 0, 1, 2)
    }
