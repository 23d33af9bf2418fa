"""With validate_shape=False a variable grows like a list; with validation the assignment fails."""

from common import ALL, error_of, tf

GROUP = "basics"
VERSIONS = ALL


def run(env):
    items = tf.Variable([0.5], validate_shape=False)
    item, replacement = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32)
    append = tf.assign(items, tf.concat([items, [item]], 0), validate_shape=False)
    checked = tf.assign(items, replacement, validate_shape=True)
    scalar = tf.Variable(1.0)
    to_vector = tf.assign(scalar, tf.stack([scalar, item]), validate_shape=False)

    sess = env.start()
    return {
        "appended": [sess.run(append, {item: float(i)}) for i in range(1, 6)],
        "checked": error_of(sess.run, checked, {replacement: [1.0, 2.0]}),
        "items": sess.run([items, tf.shape(items)]),
        "new_rank": [sess.run(to_vector, {item: 4.0}), sess.run(scalar)],
    }
