"""cond chooses between two variables; only the chosen one is trained or has its side effect."""

from common import ALL, minimize, tf, train, values

GROUP = "basics"
VERSIONS = ALL


def run(env):
    first, second = tf.get_variable("first", [5]), tf.get_variable("second", [5])
    x, y = tf.placeholder(tf.int32, []), tf.placeholder(tf.int32, [])
    chosen = tf.cond(tf.equal(x, y), lambda: tf.identity(first), lambda: tf.identity(second))
    loss = tf.reduce_sum(tf.square(chosen - 1.0))
    step = minimize(tf.train.GradientDescentOptimizer(0.1), loss)
    visits = [tf.Variable(0, trainable=False) for _ in range(2)]
    visit = tf.cond(
        x < y, lambda: tf.assign_add(visits[0], 1), lambda: tf.assign_add(visits[1], 10)
    )

    sess = env.start()
    return {
        "chosen": [sess.run(chosen, {x: 3, y: other}) for other in (3, 4)],
        "losses": train(sess, step, loss, {x: 3, y: 3}),
        "weights": values(sess),
        "visit": [sess.run(visit, {x: 3, y: other}) for other in (4, 0, 9)],
        "visits": sess.run(visits),
    }
