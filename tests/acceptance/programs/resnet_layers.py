"""A tf.layers ResNet with a rate schedule, weight decay and averaged weights for evaluation."""

import numpy as np

from common import minimize, tf, values

GROUP = "wider"
VERSIONS = ("1.1", "1.14")
TOLERANCE = 1e-3


def block(x, channels, stride, training):
    h = tf.nn.relu(tf.layers.batch_normalization(x, momentum=0.9, training=training))
    if stride > 1:
        x = tf.layers.average_pooling2d(x, 2, 2)
        extra = (channels - int(x.shape[-1])) // 2
        x = tf.pad(x, [[0, 0], [0, 0], [0, 0], [extra, extra]])
    h = tf.layers.conv2d(h, channels, 3, stride, "same", use_bias=False)
    h = tf.nn.relu(tf.layers.batch_normalization(h, momentum=0.9, training=training))
    return x + tf.layers.conv2d(h, channels, 3, padding="same", use_bias=False)


def run(env):
    images, labels = tf.placeholder(tf.float32, [None, 8, 8, 3]), tf.placeholder(tf.int32, [None])
    training = tf.placeholder_with_default(False, [])
    h = tf.layers.conv2d(tf.map_fn(tf.image.per_image_standardization, images), 4, 3, 1, "same")
    h = block(block(h, 4, 1, training), 8, 2, training)
    logits = tf.layers.dense(tf.reduce_mean(h, [1, 2]), 5)
    loss = tf.losses.softmax_cross_entropy(tf.one_hot(labels, 5), logits, label_smoothing=0.1)
    loss += 1e-3 * tf.add_n([tf.nn.l2_loss(v) for v in tf.trainable_variables()])
    top_two = tf.reduce_mean(tf.to_float(tf.nn.in_top_k(logits, labels, 2)))

    counter = tf.Variable(0, False)
    rate = tf.train.piecewise_constant(counter, [1, 3], [0.1, 0.05, 0.01])
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = minimize(tf.train.MomentumOptimizer(rate, 0.9, use_nesterov=True), loss, counter)
    averages = tf.train.ExponentialMovingAverage(0.9, counter)
    average = averages.apply(tf.trainable_variables())
    use_averages = [v.assign(averages.average(v)) for v in tf.trainable_variables()]

    sess, losses = env.start(), []
    feed = {images: env.normal(6, 8, 8, 3), labels: env.integers(5, 6)}
    for _ in range(5):
        losses.append(sess.run([loss, step], {training: True, **feed})[0])
        sess.run(average)
    sess.run(use_averages)
    return {
        "losses": np.array(losses),
        "evaluation": sess.run([logits, top_two], feed),
        "state": values(sess, tf.global_variables()),
    }
