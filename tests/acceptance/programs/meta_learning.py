"""MAML: gradient steps inside tf.map_fn over tasks, differentiated by the outer optimizer."""

from common import minimize, tf, train, values

GROUP = "wider"
VERSIONS = ("1.14", "2.19")  # 1.1 has no second derivative of pooling.
TOLERANCE = 1e-3
SHAPES = {"filters": [3, 3, 1, 4], "bias": [4], "classes": [16, 3]}


def task_loss(weights, images, labels):
    h = tf.nn.conv2d(images, weights["filters"], [1, 1, 1, 1], "SAME") + weights["bias"]
    h = tf.nn.max_pool(tf.nn.elu(h), [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    logits = tf.matmul(tf.reshape(h, [-1, 16]), weights["classes"])
    return -tf.reduce_mean(tf.reduce_sum(labels * tf.log(tf.nn.softmax(logits)), 1))


def run(env):
    images = tf.placeholder(tf.float32, [None, 2, 3, 4, 4, 1])
    labels = tf.placeholder(tf.int32, [None, 2, 3])
    names = sorted(SHAPES)
    start = {name: tf.get_variable(name, SHAPES[name]) for name in names}
    rate = tf.Variable(0.2)

    def adapt(task):
        (support, query), (support_labels, query_labels) = map(tf.unstack, task)
        weights = {name: tf.identity(start[name]) for name in names}
        for _ in range(2):
            inner = task_loss(weights, support, support_labels)
            slopes = tf.gradients(inner, [weights[name] for name in names])
            weights = {name: weights[name] - rate * slope for name, slope in zip(names, slopes)}
        return task_loss(weights, query, query_labels)

    loss = tf.reduce_mean(tf.map_fn(adapt, (images, tf.one_hot(labels, 3)), tf.float32))
    step = minimize(tf.train.AdamOptimizer(0.01, epsilon=1e-4), loss)
    feed = {images: env.normal(3, 2, 3, 4, 4, 1), labels: env.integers(3, 3, 2, 3)}
    sess = env.start()
    return {"losses": train(sess, step, loss, feed), "weights": values(sess)}
