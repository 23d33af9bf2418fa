"""A tagger with a GRU running forwards and an LSTM running backwards over ragged sentences."""

from common import cross_entropy, dense, minimize, tf, train, values

GROUP = "models"
VERSIONS = ("1.1", "1.14")


def run(env):
    x = tf.placeholder(tf.float32, [None, None, 5])
    tags, lengths = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    outputs, states = tf.nn.bidirectional_dynamic_rnn(
        tf.contrib.rnn.GRUCell(6), tf.contrib.rnn.BasicLSTMCell(4), x, lengths, dtype=tf.float32
    )
    logits = dense(tf.reshape(tf.concat(outputs, 2), [-1, 10]), 3, "tags")
    mask = tf.reshape(tf.sequence_mask(lengths, tf.shape(x)[1], tf.float32), [-1])
    loss = tf.reduce_sum(cross_entropy(tf.reshape(tags, [-1]), logits) * mask) / tf.reduce_sum(mask)
    step = minimize(tf.train.GradientDescentOptimizer(0.5), loss)

    sess = env.start()
    feed = {x: env.normal(3, 6, 5), tags: env.integers(3, 3, 6), lengths: [6, 2, 4]}
    return {
        "losses": train(sess, step, loss, feed),
        "weights": values(sess),
        "longer": sess.run([outputs, states], {x: env.normal(2, 9, 5), lengths: [5, 9]}),
    }
