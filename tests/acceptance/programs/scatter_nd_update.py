"""scatter_nd_update of elements and rows, and of one variable from inside a while_loop."""

from common import ALL, tf

GROUP = "basics"
VERSIONS = ALL


def run(env):
    memory = tf.get_variable("memory", [4, 3])
    rows, updates = tf.placeholder(tf.int32, [None, 1]), tf.placeholder(tf.float32, [None, 3])
    set_rows = tf.scatter_nd_update(memory, rows, updates)
    set_elements = tf.scatter_nd_update(memory, [[0, 1], [3, 2]], [9.0, -9.0])

    def write_diagonal(i):
        write = tf.scatter_nd_update(memory, [[i, i]], [tf.cast(i, tf.float32) + 0.5])
        with tf.control_dependencies([write]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 3, write_diagonal, [tf.constant(0)])
    sess = env.start()
    return {
        "rows": sess.run(set_rows, {rows: [[2], [0]], updates: env.normal(2, 3)}),
        "elements": sess.run(set_elements),
        "iterations": sess.run(loop),
        "memory": sess.run(memory),
    }
