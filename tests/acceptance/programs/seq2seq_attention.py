"""An encoder and an additive-attention decoder learn to reverse; greedy decoding may stop early."""

import numpy as np

from common import ALL, cross_entropy, minimize, tf, train, values

GROUP = "models"
VERSIONS = ALL
TOLERANCE = 1e-3
WORDS, UNITS, START, END = 7, 10, 0, 1


def run(env):
    source, target = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None, None])
    table, energy = tf.get_variable("table", [WORDS, UNITS]), tf.get_variable("energy", [UNITS])
    encoder = tf.get_variable("encoder", [2 * UNITS, UNITS])
    decoder = tf.get_variable("decoder", [3 * UNITS, UNITS])
    readout = tf.get_variable("readout", [UNITS, WORDS])
    batch = tf.shape(source)[1]
    memory = tf.scan(
        lambda h, x: tf.tanh(tf.matmul(tf.concat([h, x], 1), encoder)),
        tf.gather(table, source),
        tf.zeros([batch, UNITS]),
    )

    def advance(h, words):
        focus = tf.nn.softmax(tf.transpose(tf.reduce_sum(tf.tanh(memory + h) * energy, 2)))
        context = tf.reduce_sum(memory * tf.expand_dims(tf.transpose(focus), 2), 0)
        return tf.tanh(tf.matmul(tf.concat([h, context, tf.gather(table, words)], 1), decoder))

    start = tf.fill([batch], START)
    states = tf.scan(advance, tf.concat([[start], target[:-1]], 0), memory[-1])
    logits = tf.matmul(tf.reshape(states, [-1, UNITS]), readout)
    loss = tf.reduce_mean(cross_entropy(tf.reshape(target, [-1]), logits))
    step = minimize(tf.train.AdamOptimizer(0.03, epsilon=1e-4), loss)

    def emit(time, h, words, done, output):
        h = advance(h, words)
        words = tf.cast(tf.argmax(tf.matmul(h, readout), 1), tf.int32)
        words = tf.where(done, tf.fill([batch], END), words)
        return time + 1, h, words, tf.equal(words, END), output.write(time, words)

    decoded = tf.while_loop(
        lambda time, h, words, done, _: tf.logical_and(
            time < 9, tf.logical_not(tf.reduce_all(done))
        ),
        emit,
        [
            0,
            memory[-1],
            start,
            tf.equal(start, END),
            tf.TensorArray(tf.int32, 0, dynamic_size=True),
        ],
    )[-1].stack()

    sess = env.start()
    words = env.integers(WORDS - 2, 3, 4) + 2
    feed = {source: words, target: np.vstack([words[::-1], np.full([1, 4], END)])}
    return {
        "losses": train(sess, step, loss, feed, 25),
        "weights": values(sess),
        "decoded": sess.run(decoded, {source: words}),
    }
