"""BasicLSTMCell under dynamic_rnn learns the next frame of a padded piano roll with Adam."""

import numpy as np

from common import dense, minimize, tf, train, values

GROUP = "basics"
VERSIONS = ("1.1", "1.14")
TOLERANCE = 5e-4
KEYS, FRAMES, UNITS = 12, 9, 16


def run(env):
    roll = tf.placeholder(tf.float32, [None, FRAMES + 1, KEYS])
    lengths = tf.placeholder(tf.int32, [None])
    cell = tf.contrib.rnn.BasicLSTMCell(UNITS)
    outputs, state = tf.nn.dynamic_rnn(
        cell,
        roll[:, :-1],
        sequence_length=lengths,
        swap_memory=True,
        initial_state=cell.zero_state(tf.shape(roll)[0], tf.float32),
    )
    logits = tf.reshape(dense(tf.reshape(outputs, [-1, UNITS]), KEYS, "keys"), [-1, FRAMES, KEYS])
    errors = tf.nn.sigmoid_cross_entropy_with_logits(labels=roll[:, 1:], logits=logits)
    mask = tf.sequence_mask(lengths, FRAMES, tf.float32)
    loss = tf.reduce_sum(tf.reduce_mean(errors, 2) * mask) / tf.reduce_sum(mask)
    gradients = tf.gradients(loss, tf.trainable_variables())
    step = minimize(tf.train.AdamOptimizer(0.01), loss)

    def batch(sizes):
        notes = env.rng.rand(len(sizes), FRAMES + 1, KEYS) < 0.3
        return {roll: notes.astype(np.float32), lengths: sizes}

    sess = env.start()
    feed = batch([9, 4, 7, 1, 9])
    return {
        "gradients": sess.run(gradients, feed),
        "losses": train(sess, step, loss, feed, 8),
        "weights": values(sess),
        "unseen": sess.run([outputs, state, tf.sigmoid(logits)], batch([3, 8])),
    }
