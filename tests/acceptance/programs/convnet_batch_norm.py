"""Convolutions, pooling and momentum; batch norm switches mode through cond."""

from common import ALL, conv, cross_entropy, dense, minimize, tf, train, values

GROUP = "models"
VERSIONS = ALL
TOLERANCE = 5e-4


def batch_norm(x, training):
    channels = int(x.shape[-1])
    scale, offset = (
        1.0 + tf.get_variable("scale", [channels]),
        tf.get_variable("offset", [channels]),
    )
    mean = tf.Variable(tf.zeros([channels]), False, name="moving_mean")
    variance = tf.Variable(tf.ones([channels]), False, name="moving_variance")

    def from_batch():
        y, batch_mean, batch_variance = tf.nn.fused_batch_norm(x, scale, offset)
        with tf.control_dependencies(
            [
                tf.assign_sub(mean, 0.3 * (mean - batch_mean)),
                tf.assign_sub(variance, 0.3 * (variance - batch_variance)),
            ]
        ):
            return tf.identity(y)

    def from_averages():
        return tf.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False)[0]

    return tf.cond(training, from_batch, from_averages)


def run(env):
    images, labels = tf.placeholder(tf.float32, [None, 11, 11, 2]), tf.placeholder(tf.int32, [None])
    training = tf.placeholder(tf.bool, [])
    x = tf.nn.relu(batch_norm(conv(images, 4, "conv1"), training))
    x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    x = tf.nn.relu(conv(x, 6, "conv2", padding="VALID"))
    x = tf.nn.avg_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    logits = dense(tf.reshape(x, [-1, 24]), 3, "logits")
    loss = tf.reduce_mean(cross_entropy(labels, logits))
    step = minimize(tf.train.MomentumOptimizer(0.05, 0.9), loss)

    sess = env.start()
    feed = {images: env.normal(6, 11, 11, 2), labels: env.integers(3, 6), training: True}
    return {
        "losses": train(sess, step, loss, feed),
        "inference": sess.run(logits, {images: env.normal(2, 11, 11, 2), training: False}),
        "variables": values(sess, tf.global_variables()),
    }
