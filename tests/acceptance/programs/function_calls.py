"""Nested tf.function calls with gradients and side effects; more functions arrive after a run."""

from common import minimize, tf, train, values

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True


def run(env):
    x = tf.placeholder(tf.float32, [None, 4])
    kernel, calls = tf.get_variable("kernel", [4, 4]), tf.Variable(0, trainable=False)

    @tf.function
    def gate(h):
        return h * tf.sigmoid(h), tf.reduce_mean(tf.abs(h))

    @tf.function
    def network(h):
        calls.assign_add(1)
        h, first = gate(h @ kernel)
        h, second = gate(h @ kernel)
        return tf.reduce_mean(tf.square(h - 0.5)) + 0.1 * (first + second)

    @tf.function
    def learn(h):
        with tf.GradientTape() as tape:
            cost = network(h)
        kernel.assign_sub(0.3 * tape.gradient(cost, kernel))
        return cost

    loss = network(x)
    step = minimize(tf.train.GradientDescentOptimizer(0.3), loss)
    sess = env.start()
    feed = {x: env.normal(5, 4)}
    results = {
        "losses": train(sess, step, loss, feed),
        "gradient": sess.run(tf.gradients(loss, x), feed),
    }
    taped = learn(x)
    results["taped"] = [sess.run(taped, feed) for _ in range(3)]
    results["variables"] = values(sess, [kernel, calls])
    return results
