"""A recurrent acoustic model trained with CTC, decoded two ways and scored by edit distance."""

from common import ALL, minimize, tf, train

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
SYMBOLS = 5


def run(env):
    frames = tf.placeholder(tf.float32, [None, None, 6])
    lengths, labels = tf.placeholder(tf.int32, [None]), tf.sparse_placeholder(tf.int32)
    h = tf.nn.relu6(tf.nn.conv1d(frames, tf.get_variable("filters", [3, 6, 8]), 2, "SAME"))
    recurrence = tf.get_variable("recurrence", [8, 8])
    h = tf.scan(
        lambda past, now: tf.tanh(now + tf.matmul(past, recurrence)), tf.transpose(h, [1, 0, 2])
    )
    logits = tf.tensordot(h, tf.get_variable("symbols", [8, SYMBOLS + 1]), [[2], [0]])
    steps = (lengths + 1) // 2
    loss = tf.reduce_mean(tf.nn.ctc_loss(labels, logits, steps))
    step = minimize(tf.train.MomentumOptimizer(0.05, 0.9), loss)
    (greedy,), _ = tf.nn.ctc_greedy_decoder(logits, steps)
    (beam, _), _ = tf.nn.ctc_beam_search_decoder(logits, steps, 8, 2, merge_repeated=False)
    mistakes = [tf.edit_distance(tf.cast(path, tf.int32), labels) for path in (greedy, beam)]

    places = [[0, 0], [0, 1], [0, 2], [1, 0], [2, 0], [2, 1]]
    feed = {frames: env.normal(3, 14, 6), lengths: [14, 7, 11]}
    feed[labels] = tf.SparseTensorValue(places, [1, 1, 4, 0, 3, 2], [3, 3])
    sess = env.start()
    return {
        "losses": train(sess, step, loss, feed, 6),
        "paths": sess.run([tf.sparse_tensor_to_dense(path, -1) for path in (greedy, beam)], feed),
        "mistakes": sess.run(mistakes, feed),
    }
