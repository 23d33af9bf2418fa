"""A tagger: a character convolution, a fused bidirectional LSTM and a CRF."""

from common import VERSION, minimize, tf, train, values

GROUP = "wider"
VERSIONS = ("1.1", "1.14")
TOLERANCE = 5e-4
TAGS = 4


def run(env):
    characters = tf.placeholder(tf.int32, [3, 5, 4])
    tags, lengths = tf.placeholder(tf.int32, [3, 5]), tf.placeholder(tf.int32, [3])
    letters = tf.nn.embedding_lookup(tf.get_variable("letters", [12, 4]), characters)
    spelled = tf.layers.conv1d(tf.reshape(letters, [15, 4, 4]), 6, 3, padding="same")
    words = tf.transpose(tf.reshape(tf.reduce_max(spelled, 1), [3, 5, 6]), [1, 0, 2])

    forward = tf.contrib.rnn.LSTMBlockFusedCell(5)
    backward = tf.contrib.rnn.TimeReversedFusedRNN(tf.contrib.rnn.LSTMBlockFusedCell(5))
    both = []
    for name, cell in [("forward", forward), ("backward", backward)]:
        with tf.variable_scope(name):
            both.append(cell(words, dtype=tf.float32, sequence_length=lengths)[0])
    scores = tf.layers.dense(tf.transpose(tf.concat(both, 2), [1, 0, 2]), TAGS)
    likelihood, transitions = tf.contrib.crf.crf_log_likelihood(scores, tags, lengths)
    loss = -tf.reduce_mean(likelihood)
    optimizer = tf.train.AdadeltaOptimizer(1.0, epsilon=1e-3)
    step = minimize(optimizer, loss)

    feed = {characters: env.integers(12, 3, 5, 4), tags: env.integers(4, 3, 5), lengths: [5, 2, 4]}
    sess = env.start()
    results = {"losses": train(sess, step, loss, feed), "weights": values(sess)}
    if VERSION != "1.1":
        results["best"] = sess.run(tf.contrib.crf.crf_decode(scores, transitions, lengths), feed)
    return results
