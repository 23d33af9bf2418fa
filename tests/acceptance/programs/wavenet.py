"""Dilated causal convolutions over mu-law audio, then generation that keeps state in queues."""

import numpy as np

from common import ALL, cross_entropy, minimize, tf, train

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
LEVELS, WIDTH, DILATIONS = 8, 4, [1, 2, 4]


def mu_law(audio):
    magnitude = tf.log1p((LEVELS - 1) * tf.minimum(tf.abs(audio), 1.0)) / np.log(LEVELS)
    return tf.cast((tf.sign(audio) * magnitude + 1) / 2 * (LEVELS - 1) + 0.5, tf.int32)


def network(samples, convolve):
    h, skips = tf.gather(tf.get_variable("levels", [LEVELS, WIDTH]), samples), []
    for dilation in DILATIONS:
        kernel = tf.get_variable("dilated%d" % dilation, [2, WIDTH, 2 * WIDTH])
        signal, gate = tf.split(convolve(h, kernel, dilation), 2, 2)
        skips.append(tf.tanh(signal) * tf.sigmoid(gate))
        h += tf.nn.conv1d(skips[-1], tf.get_variable("mix%d" % dilation, [1, 4, 4]), 1, "SAME")
    return tf.nn.conv1d(tf.nn.relu(sum(skips)), tf.get_variable("out", [1, 4, LEVELS]), 1, "SAME")


def causal(h, kernel, dilation):
    padded = tf.pad(h, [[0, 0], [dilation, 0], [0, 0]])
    padded.set_shape([None, None, WIDTH])
    return tf.nn.convolution(padded, kernel, "VALID", dilation_rate=[dilation])


def run(env):
    audio, latest = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.int32, [1, 1])
    samples = mu_law(audio)
    loss = tf.reduce_mean(cross_entropy(samples[:, 1:], network(samples[:, :-1], causal)))
    step = minimize(tf.train.AdamOptimizer(0.05, epsilon=1e-4), loss)
    fills, pushes = [], []

    def incremental(h, kernel, dilation):
        queue = tf.FIFOQueue(dilation, tf.float32, [(1, 1, WIDTH)])
        fills.append(queue.enqueue_many(tf.zeros([dilation, 1, 1, WIDTH])))
        past = queue.dequeue()
        pushes.append(queue.enqueue(h))
        return tf.nn.conv1d(tf.concat([past, h], 1), kernel, 1, "VALID")

    tf.get_variable_scope().reuse_variables()
    following = tf.nn.softmax(tf.cast(network(latest, incremental)[0], tf.float64))

    sess = env.start()
    losses = train(sess, step, loss, {audio: 0.4 * env.normal(2, 19)})
    sess.run(fills)
    beliefs = [sess.run([following, pushes], {latest: [[i]]})[0] for i in env.integers(LEVELS, 7)]
    return {"losses": losses, "beliefs": beliefs}
