"""A convolutional Wasserstein GAN whose gradient penalty needs second derivatives."""

import numpy as np

from common import conv, dense, minimize, tf, values

GROUP = "wider"
VERSIONS = ("1.14", "2.19")  # 1.1 has no second derivative of pooling.
TOLERANCE = 1e-3


def critic(images, reuse):
    with tf.variable_scope("critic", reuse=reuse):
        h = conv(images, 4, "first", stride=2)
        h = conv(tf.maximum(0.2 * h, h), 6, "second")
        mean, variance = tf.nn.moments(h, [1, 2, 3], keep_dims=True)
        h = tf.nn.relu(tf.nn.batch_normalization(h, mean, variance, None, None, 1e-5))
        h = tf.nn.avg_pool(h, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
        return dense(tf.reshape(h, [-1, 24]), 1, "score")


def generator(noise):
    with tf.variable_scope("generator"):
        h = tf.reshape(tf.nn.relu(dense(noise, 64, "project")), [-1, 4, 4, 4])
        return tf.tanh(conv(tf.image.resize_nearest_neighbor(h, [8, 8]), 1, "paint"))


def run(env):
    real = tf.placeholder(tf.float32, [None, 8, 8, 1])
    noise = tf.placeholder(tf.float32, [None, 5])
    fake = generator(noise)
    mix = tf.placeholder(tf.float32, [None, 1, 1, 1])
    between = real + mix * (fake - real)
    real_score, fake_score = critic(real, None), critic(fake, True)
    slope = tf.gradients(critic(between, True), between)[0]
    penalty = tf.reduce_mean((tf.norm(tf.reshape(slope, [-1, 64]), axis=1) - 1) ** 2)
    losses = {
        "critic": tf.reduce_mean(fake_score) - tf.reduce_mean(real_score) + 10 * penalty,
        "generator": -tf.reduce_mean(fake_score),
    }
    steps = {
        name: minimize(
            tf.train.RMSPropOptimizer(0.01),
            losses[name],
            variables=tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, name),
        )
        for name in sorted(losses)
    }

    sess, history = env.start(), []
    for name in ["critic", "critic", "generator"] * 2:
        feed = {
            real: env.normal(4, 8, 8, 1),
            noise: env.normal(4, 5),
            mix: env.rng.rand(4, 1, 1, 1),
        }
        history.append(sess.run([losses[name], steps[name]], feed)[0])
    return {"losses": np.array(history), "weights": values(sess)}
