"""Skip-gram with sampled softmax: sparse gradients with repeated rows go through Adagrad."""

import numpy as np

from common import ALL, cross_entropy, minimize, tf, values

GROUP = "models"
VERSIONS = ALL
WORDS, WIDTH, BATCH, SAMPLED = 30, 8, 16, 6


def run(env):
    centre, context = tf.placeholder(tf.int32, [BATCH]), tf.placeholder(tf.int64, [BATCH, 1])
    negatives = tf.placeholder(tf.int64, [SAMPLED])
    table = tf.get_variable("table", [WORDS, WIDTH])
    weights, biases = tf.get_variable("weights", [WORDS, WIDTH]), tf.get_variable("biases", [WORDS])
    vectors = tf.nn.embedding_lookup(table, centre)
    rate = SAMPLED / WORDS
    loss = tf.reduce_mean(
        tf.nn.sampled_softmax_loss(
            weights,
            biases,
            context,
            vectors,
            SAMPLED,
            WORDS,
            sampled_values=(negatives, tf.fill([BATCH, 1], rate), tf.fill([SAMPLED], rate)),
        )
    )
    step = minimize(tf.train.AdagradOptimizer(0.5), loss)
    full = cross_entropy(context[:, 0], tf.matmul(vectors, weights, transpose_b=True) + biases)
    unit = tf.nn.l2_normalize(table, 1)
    similarity = tf.matmul(tf.gather(unit, [0, 3]), unit, transpose_b=True)

    def batch():
        words = env.integers(12, BATCH)
        return {
            centre: words,
            context: (2 * words + 1)[:, np.newaxis],
            negatives: env.rng.choice(WORDS, SAMPLED, replace=False),
        }

    sess = env.start()
    return {
        "losses": [sess.run([loss, step], batch())[0] for _ in range(6)],
        "evaluation": sess.run([full, similarity], batch()),
        "variables": values(sess, tf.global_variables()),
    }
