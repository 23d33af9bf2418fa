"""One graph serves inputs whose sizes, and even ranks, are known only at run time."""

from common import ALL, error_of, tf

GROUP = "basics"
VERSIONS = ALL


def run(env):
    x = tf.placeholder(tf.float32, [None, 3, 4])
    rows = tf.shape(x)[0]
    batched = [
        tf.shape(x),
        tf.reduce_sum(x, 1),
        tf.reduce_sum(x) / tf.cast(rows, tf.float32),
        tf.reshape(x, [rows, -1]),
        tf.fill([rows, 2], 1.5),
        tf.range(rows),
    ]
    anything = tf.placeholder(tf.float32)
    described = [tf.rank(anything), tf.size(anything), tf.reduce_mean(anything)]
    in_fives = tf.reshape(x, [-1, 5])

    sess = env.session()
    return {
        "constant": sess.run(tf.constant(5) + tf.constant(6)),
        "bad_reshape": error_of(sess.run, in_fives, {x: env.normal(2, 3, 4)}),
        "batched": [sess.run(batched, {x: env.normal(n, 3, 4) + 1}) for n in (2, 7, 1, 2)],
        "described": [
            sess.run(described, {anything: env.normal(*shape) + 3})
            for shape in ((), (4,), (2, 3, 2))
        ],
    }
