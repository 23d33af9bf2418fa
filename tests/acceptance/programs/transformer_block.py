"""A causal transformer block with layer norm, global-norm clipping and a decaying learning rate."""

import numpy as np

from common import ALL, cross_entropy, dense, tf, values

GROUP = "models"
VERSIONS = ALL
TOLERANCE = 5e-4
WORDS, LENGTH, WIDTH, HEADS = 11, 6, 8, 2


def layer_norm(x, name):
    mean, variance = tf.nn.moments(x, [1], keep_dims=True)
    return (x - mean) * tf.rsqrt(variance + 1e-5) * (1.0 + tf.get_variable(name, [WIDTH]))


def attention(x):
    packed = tf.matmul(x, tf.get_variable("qkv", [WIDTH, 3 * WIDTH]))
    q, k, v = [
        tf.transpose(tf.reshape(part, [-1, LENGTH, HEADS, WIDTH // HEADS]), [0, 2, 1, 3])
        for part in tf.split(packed, 3, 1)
    ]
    future = 1.0 - tf.matrix_band_part(tf.ones([LENGTH, LENGTH]), -1, 0)
    focus = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 2.0 - 1e9 * future)
    return dense(
        tf.reshape(tf.transpose(tf.matmul(focus, v), [0, 2, 1, 3]), [-1, WIDTH]), WIDTH, "mix"
    )


def run(env):
    text = tf.placeholder(tf.int32, [None, LENGTH + 1])
    angles = tf.expand_dims(tf.cast(tf.range(LENGTH), tf.float32), 1) * [1.0, 0.3, 0.1, 0.03]
    x = tf.gather(tf.get_variable("table", [WORDS, WIDTH]), text[:, :-1])
    x = tf.reshape(x + tf.concat([tf.sin(angles), tf.cos(angles)], 1), [-1, WIDTH])
    x += attention(layer_norm(x, "gain1"))
    wide = dense(layer_norm(x, "gain2"), 16, "expand")
    x += dense(0.5 * wide * (1.0 + tf.erf(wide * float(np.sqrt(0.5)))), WIDTH, "contract")
    logits = dense(x, WORDS, "logits")
    loss = tf.reduce_mean(cross_entropy(tf.reshape(text[:, 1:], [-1]), logits))

    counter = tf.Variable(0, trainable=False)
    rate = tf.train.exponential_decay(0.02, counter, 2, 0.5, staircase=True)
    gradients, norm = tf.clip_by_global_norm(tf.gradients(loss, tf.trainable_variables()), 0.5)
    step = tf.train.AdamOptimizer(rate, epsilon=1e-4).apply_gradients(
        zip(gradients, tf.trainable_variables()), counter
    )

    sess = env.start()
    feed = {text: env.integers(WORDS, 4, LENGTH + 1)}
    return {
        "history": [(sess.run(rate), sess.run([loss, norm, step], feed)[:2]) for _ in range(5)],
        "log_probabilities": sess.run(tf.nn.log_softmax(logits), feed),
        "weights": values(sess),
    }
