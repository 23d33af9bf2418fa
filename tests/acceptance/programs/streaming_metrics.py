"""tf.metrics accumulate in local variables over batches and start again after a reset."""

from common import ALL, tf, values

GROUP = "models"
VERSIONS = ALL


def run(env):
    labels, scores = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None])
    guesses = tf.cast(scores > 0.5, tf.int32)
    results, updates = zip(
        tf.metrics.accuracy(labels, guesses),
        tf.metrics.precision(labels, guesses),
        tf.metrics.recall(labels, guesses),
        tf.metrics.auc(labels, scores, num_thresholds=20),
        tf.metrics.mean(scores),
        tf.metrics.root_mean_squared_error(tf.to_float(labels), scores),
    )

    def epoch(sizes):
        sess.run(tf.local_variables_initializer())
        for size in sizes:
            sess.run(updates, {labels: env.integers(2, size), scores: env.rng.rand(size)})
        return sess.run(results), values(sess, tf.local_variables())

    sess = env.session()
    return {"first": epoch([16, 16, 5]), "second": epoch([12])}
