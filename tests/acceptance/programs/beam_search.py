"""A tf.contrib.seq2seq translator with attention, decoded greedily and by beam search."""

from common import minimize, tf, train

GROUP = "wider"
VERSIONS = ("1.14",)
TOLERANCE = 5e-4
WORDS, UNITS, START, END, BEAM = 9, 6, 0, 1, 3


def attentive_cell(memory, lengths, state):
    seq2seq = tf.contrib.seq2seq
    attention = seq2seq.BahdanauAttention(UNITS, memory, lengths, normalize=True)
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.LSTMCell(UNITS), attention, UNITS)
    return cell, cell.zero_state(tf.shape(memory)[0], tf.float32).clone(cell_state=state)


def run(env):
    seq2seq = tf.contrib.seq2seq
    source, target = (tf.placeholder(tf.int32, [None, None]) for _ in range(2))
    source_lengths, target_lengths = (tf.placeholder(tf.int32, [None]) for _ in range(2))
    table = tf.get_variable("words", [WORDS, 5])
    memory, state = tf.nn.dynamic_rnn(
        tf.nn.rnn_cell.LSTMCell(UNITS), tf.gather(table, source), source_lengths, dtype=tf.float32
    )
    starts = tf.fill(tf.shape(source_lengths), START)

    def decode(helper):
        with tf.variable_scope("decode", reuse=tf.AUTO_REUSE):
            encoded, head = (memory, source_lengths, state), tf.layers.Dense(WORDS)
            if helper is None:
                cell, first = attentive_cell(*seq2seq.tile_batch(encoded, BEAM))
                decoder = seq2seq.BeamSearchDecoder(
                    cell, table, starts, END, first, BEAM, head, 0.6
                )
            else:
                cell, first = attentive_cell(*encoded)
                decoder = seq2seq.BasicDecoder(cell, helper, first, head)
            return seq2seq.dynamic_decode(decoder, maximum_iterations=6)[0]

    shifted = tf.gather(table, tf.concat([starts[:, None], target[:, :-1]], 1))
    logits = decode(seq2seq.TrainingHelper(shifted, target_lengths)).rnn_output
    loss = seq2seq.sequence_loss(logits, target, tf.sequence_mask(target_lengths, dtype=tf.float32))
    step = minimize(tf.train.AdamOptimizer(0.05, epsilon=1e-4), loss)
    greedy, beams = decode(seq2seq.GreedyEmbeddingHelper(table, starts, END)), decode(None)

    feed = {source: env.integers(WORDS, 3, 5), source_lengths: [5, 2, 4]}
    feed.update({target: [[4, 7, 2, 1], [3, 1, 1, 1], [8, 5, 1, 1]], target_lengths: [4, 2, 3]})
    sess = env.start()
    return {
        "losses": train(sess, step, loss, feed, 8),
        "greedy": sess.run(greedy.sample_id, feed),
        "beams": sess.run(beams.predicted_ids, feed),
    }
