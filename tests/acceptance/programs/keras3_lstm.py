"""A Keras 3 Embedding and LSTM with masking, traced into the graph and trained."""

from common import cross_entropy, minimize, tf, train

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True
TOLERANCE = 5e-4


def run(env):
    import keras

    def weights(shape, dtype=None):
        return tf.constant(0.4 * env.normal(*shape))

    embed = keras.layers.Embedding(9, 5, weights, mask_zero=True)
    lstm = keras.layers.LSTM(6, kernel_initializer=weights, recurrent_initializer=weights)
    head = keras.layers.Dense(3, kernel_initializer=weights)
    words, labels = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    logits = head(lstm(embed(words)))
    loss = tf.reduce_mean(cross_entropy(labels, logits))
    variables = [w.value for layer in (embed, lstm, head) for w in layer.trainable_weights]
    step = minimize(tf.train.AdamOptimizer(0.02, epsilon=1e-4), loss, variables=variables)

    sess = env.start()
    feed = {words: [[3, 1, 8, 2, 5], [4, 4, 0, 0, 0], [7, 2, 6, 1, 0]], labels: [2, 0, 1]}
    return {
        "losses": train(sess, step, loss, feed),
        "weights": sess.run(variables),
        "logits": sess.run(logits, {words: env.integers(8, 2, 7) + 1}),
    }
