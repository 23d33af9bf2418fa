"""Notebook style: the graph keeps growing between runs and the variables keep their values."""

from common import ALL, minimize, tf, train, values

GROUP = "basics"
VERSIONS = ALL


def run(env):
    x = tf.placeholder(tf.float32, [None, 3])
    y = tf.matmul(x, tf.get_variable("kernel", [3, 2]))
    feed = {x: env.normal(5, 3)}
    sess = env.start()
    results = {"first": sess.run(y, feed)}

    bias = tf.get_variable("bias", [2])
    sess.run(bias.initializer)
    loss = tf.reduce_mean(tf.square(y + bias - 1.0), name="loss")
    results["by_name"] = sess.run("loss:0", feed)
    results["losses"] = train(
        sess, minimize(tf.train.GradientDescentOptimizer(0.2), loss), loss, feed
    )
    results["new_op_each_run"] = [sess.run(tf.assign_add(bias, [i, 1.0])) for i in range(10)]
    results["weights"] = values(sess)
    return results
