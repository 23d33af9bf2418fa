"""control_dependencies orders an assignment from a placeholder before other updates."""

from common import ALL, error_of, tf

GROUP = "basics"
VERSIONS = ALL


def run(env):
    x = tf.Variable(0.0)
    initial = tf.placeholder(tf.float32)
    with tf.control_dependencies([tf.assign(x, initial)]):
        overwritten = tf.assign(x, 1.0)
        increased = tf.assign_add(x, 2.5)

    sess = env.session()  # No initializer is run: the assignment is what initializes x.
    return {
        "overwritten": [sess.run(overwritten, {initial: 7.0}), sess.run(x)],
        "increased": [sess.run(increased, {initial: float(i)}) for i in range(20)],
        "not_fed": error_of(sess.run, increased),
        "kept": sess.run(x),
    }
