"""Resource variables: ordered reads and writes, sparse access, and dense and sparse training."""

from common import error_of, minimize, tf, train, values

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True


def run(env):
    table, scale = tf.get_variable("table", [6, 3]), tf.get_variable("scale", [3])
    before = scale.read_value()
    with tf.control_dependencies([before]):
        write = scale.assign_add([1.0, 2.0, 3.0])
    with tf.control_dependencies([write]):
        after = scale.read_value()
    edits = [
        scale.assign_sub([0.5, 0.5, 0.5]),
        table[1:3, 0].assign([7.0, 8.0]),
        tf.scatter_add(table, [4, 0, 4], env.normal(3, 3)),
        tf.scatter_update(table, [5], env.normal(1, 3)),
        tf.scatter_nd_update(table, [[3, 1]], [2.0]),
    ]
    loss = tf.reduce_mean(tf.square(tf.nn.embedding_lookup(table, [1, 4, 1]) * scale - 1.0))
    steps = [
        minimize(optimizer, loss)
        for optimizer in (
            tf.train.GradientDescentOptimizer(0.01),
            tf.train.AdamOptimizer(0.05),
            tf.train.MomentumOptimizer(0.01, 0.9),
            tf.train.AdagradOptimizer(0.1),
        )
    ]

    sess = env.session()
    results = {
        "too_early": error_of(sess.run, before),
        "missing": sess.run(tf.report_uninitialized_variables([table, scale])),
    }
    sess.run(tf.global_variables_initializer())
    results["ordered"] = sess.run([before, after])
    results["edits"] = [sess.run(edit) for edit in edits]
    results["losses"] = [train(sess, step, loss, {}, 2) for step in steps]
    results["variables"] = values(sess, tf.global_variables())
    return results
