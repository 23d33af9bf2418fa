"""Raw sentences become ragged words and bigrams, are looked up in a table and classified."""

from common import cross_entropy, dense, minimize, tf, train

GROUP = "wider"
VERSIONS = ("2.19",)
V2 = True
TOLERANCE = 5e-4
SENTENCES = ["The cat sat, the END.", "dogs bark", "", "A cat and a dog and a bird!"]


def run(env):
    text, labels = tf.placeholder(tf.string, [None]), tf.placeholder(tf.int32, [None])
    clean = tf.strings.regex_replace(tf.strings.lower(text), "[^a-z ]", "")
    words = tf.strings.split(clean, result_type="RaggedTensor")
    known = ["the", "cat", "a", "dog", "and"]
    table = tf.lookup.StaticVocabularyTable(
        tf.lookup.KeyValueTensorInitializer(known, tf.range(5, dtype=tf.int64)), 3
    )
    bigrams = tf.strings.to_hash_bucket_fast(tf.strings.ngrams(words, 2), 8) + 8
    marker = tf.fill([words.nrows(), 1], tf.constant(16, tf.int64))
    tokens = tf.concat([marker, table.lookup(words)[:, :6], bigrams], 1)
    vectors = tf.gather(tf.get_variable("vectors", [17, 4]), tokens)
    hidden = tf.tanh(tf.ragged.map_flat_values(dense, vectors, 4, "hidden"))
    padded = tf.reshape(hidden.to_tensor(shape=[None, 3, 4]), [-1, 12])
    pooled = tf.concat([tf.reduce_mean(hidden, 1), tf.reduce_max(hidden, 1), padded], 1)
    loss = tf.reduce_mean(cross_entropy(labels, dense(pooled, 2, "classes")))
    step = minimize(tf.train.AdamOptimizer(0.05, epsilon=1e-4), loss)
    long_words = tf.ragged.boolean_mask(words, tf.strings.length(words) > 2)
    letters = tf.strings.unicode_decode(clean, "UTF-8")

    sess, feed = env.start(), {text: SENTENCES, labels: [0, 1, 1, 0]}
    sess.run(tf.tables_initializer())
    return {
        "losses": train(sess, step, loss, feed),
        "tokens": sess.run([tokens.to_tensor(-1), tokens.row_lengths()], feed),
        "long_words": sess.run(tf.strings.reduce_join(long_words, 1, separator="|"), feed),
        "letters": sess.run(tf.reduce_sum(letters, 1), feed),
    }
