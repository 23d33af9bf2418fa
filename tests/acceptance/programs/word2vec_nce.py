"""Skip-gram vectors in a partitioned table, trained by NCE and queried for analogies."""

import numpy as np

from common import ALL, minimize, tf

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
WORDS, SIZE, NOISE = 30, 6, 5


def run(env):
    centers, contexts = tf.placeholder(tf.int64, [None]), tf.placeholder(tf.int64, [None, 1])
    noise = tf.placeholder(tf.int64, [NOISE])
    shards = [tf.get_variable("vectors%d" % i, [WORDS // 3, SIZE]) for i in range(3)]
    weights, biases = tf.get_variable("weights", [WORDS, SIZE]), tf.get_variable("biases", [WORDS])

    def expected_count(words):
        rank = tf.cast(words, tf.float32)
        return NOISE * tf.log((rank + 2) / (rank + 1)) / np.log(WORDS + 1)

    losses = tf.nn.nce_loss(
        weights,
        biases,
        contexts,
        tf.nn.embedding_lookup(shards, centers, max_norm=1.0),
        NOISE,
        WORDS,
        sampled_values=(noise, expected_count(contexts), expected_count(noise)),
        remove_accidental_hits=True,
    )
    loss, counter = tf.reduce_mean(losses), tf.Variable(0, False)
    rate = tf.train.polynomial_decay(0.05, counter, 10)
    step = minimize(tf.train.AdamOptimizer(rate, epsilon=1e-4), loss, counter)

    unit = tf.nn.l2_normalize(tf.nn.embedding_lookup(shards, tf.range(WORDS)), 1)
    a, b, c = tf.unstack(tf.gather(unit, [[1, 2], [7, 9], [20, 4]]))
    nearest = tf.nn.top_k(tf.matmul(c + b - a, unit, transpose_b=True), 4)
    sentences = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], tf.constant([3, 17, 3], tf.int64), [2, 2])
    bags = tf.nn.embedding_lookup_sparse(shards, sentences, None, combiner="sqrtn")

    sess, history = env.start(), []
    for _ in range(5):
        feed = {centers: env.integers(WORDS, 8), contexts: env.integers(WORDS, 8, 1)}
        feed[noise] = env.rng.permutation(WORDS)[:NOISE]
        history.append(sess.run([loss, step], feed)[0])
    return {"losses": np.array(history), "nearest": sess.run(nearest), "bags": sess.run(bags)}
