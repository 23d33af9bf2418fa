"""tf.nn.raw_rnn points at inputs one by one, and feeds each choice back."""

from common import cross_entropy, minimize, tf, train

GROUP = "wider"
VERSIONS = ("1.1", "1.14")
TOLERANCE = 5e-4
UNITS = 6


def run(env):
    cities, lengths = tf.placeholder(tf.float32, [None, 5, 2]), tf.placeholder(tf.int32, [None])
    tours = tf.placeholder(tf.int32, [None, 5])
    batch = tf.shape(cities)[0]
    memory, summary = tf.nn.dynamic_rnn(
        tf.contrib.rnn.GRUBlockCell(UNITS), cities, lengths, dtype=tf.float32
    )
    keys = tf.einsum("btu,uv->btv", memory, tf.get_variable("keys", [UNITS, UNITS]))
    weights = tf.get_variable("weights", [UNITS])

    def point(time, output, state, record):
        unvisited, scores = record or (
            tf.sequence_mask(lengths, 5, tf.float32),
            tf.TensorArray(tf.float32, 0, dynamic_size=True),
        )
        if output is None:
            return time >= lengths, tf.zeros([batch, 2]), summary, None, (unvisited, scores)
        score = tf.reduce_sum(weights * tf.tanh(keys + output[:, None]), 2)
        choice = tf.one_hot(tf.argmax(score + 100 * unvisited, 1), 5)
        finished = time >= lengths
        city = tf.cond(
            tf.reduce_all(finished),
            lambda: tf.zeros([batch, 2]),
            lambda: tf.matmul(choice[:, None], cities)[:, 0],
        )
        city.set_shape([None, 2])
        left = tf.reshape(unvisited * (1 - choice), [-1, 5])
        return finished, city, state, output, (left, scores.write(time - 1, score))

    _, _, (_, scores) = tf.nn.raw_rnn(tf.contrib.rnn.GRUCell(UNITS), point, scope="decoder")
    logits = tf.transpose(scores.stack(), [1, 0, 2])
    loss = tf.reduce_sum(cross_entropy(tours, logits) * tf.sequence_mask(lengths, 5, tf.float32))
    step = minimize(tf.train.AdagradOptimizer(0.1), loss)
    feed = {cities: env.normal(3, 5, 2), lengths: [5, 3, 4], tours: env.integers(3, 3, 5)}
    sess = env.start()
    return {"losses": train(sess, step, loss, feed), "logits": sess.run(logits, feed)}
