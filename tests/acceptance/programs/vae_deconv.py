"""A variational autoencoder with a strided convolution, seeded noise and conv2d_transpose."""

from common import ALL, conv, dense, minimize, tf, train, values

GROUP = "models"
VERSIONS = ALL
TOLERANCE = 5e-4


def run(env):
    images = tf.placeholder(tf.float32, [None, 8, 8, 1])
    features = tf.reshape(tf.nn.softplus(conv(images, 3, "down", stride=2)), [-1, 48])
    mean, log_variance = tf.split(dense(features, 6, "posterior"), 2, 1)
    code = mean + tf.exp(0.5 * log_variance) * tf.random_normal(tf.shape(mean), seed=7)
    x = tf.reshape(tf.tanh(dense(code, 16, "seed")), [-1, 2, 2, 4])
    batch = tf.shape(code)[0]
    x = tf.nn.conv2d_transpose(
        x, tf.get_variable("up1", [3, 3, 3, 4]), [batch, 4, 4, 3], [1, 2, 2, 1]
    )
    x = tf.nn.conv2d_transpose(
        tf.maximum(x, 0.2 * x),
        tf.get_variable("up2", [2, 2, 1, 3]),
        [batch, 8, 8, 1],
        [1, 2, 2, 1],
        "VALID",
    )
    pixels = tf.clip_by_value(tf.sigmoid(x), 1e-6, 1 - 1e-6)
    likelihood = tf.reduce_sum(
        images * tf.log(pixels) + (1 - images) * tf.log(1 - pixels), [1, 2, 3]
    )
    divergence = 0.5 * tf.reduce_sum(tf.square(mean) + tf.exp(log_variance) - log_variance - 1, 1)
    loss = tf.reduce_mean(divergence - likelihood)
    step = minimize(tf.train.AdamOptimizer(0.01, epsilon=1e-4), loss)

    sess = env.start()
    return {
        "losses": train(sess, step, loss, {images: env.normal(5, 8, 8, 1) > 0.3}, 5),
        "samples": sess.run(pixels, {code: env.normal(2, 3)}),
        "weights": values(sess),
    }
