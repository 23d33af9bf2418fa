"""A stacked GRU unrolled by hand; it is first initialized too early, then properly, and trained."""

from common import cross_entropy, dense, error_of, minimize, tf, train, values

GROUP = "basics"
VERSIONS = ("1.1", "1.14")
ITEMS, STEPS, BATCH, UNITS = 15, 3, 4, 8


def run(env):
    items = tf.placeholder(tf.int32, [STEPS * BATCH])
    following = tf.placeholder(tf.int32, [STEPS * BATCH])
    vectors = tf.nn.embedding_lookup(tf.get_variable("items", [ITEMS, UNITS]), items)
    inputs = tf.reshape(vectors, [STEPS, BATCH, UNITS])
    stack = tf.contrib.rnn.MultiRNNCell([tf.contrib.rnn.GRUCell(UNITS) for _ in range(2)])
    sess = env.start()

    state, hidden = stack.zero_state(BATCH, tf.float32), []
    for time in range(STEPS):
        with tf.variable_scope("gru", reuse=time > 0):
            _, state = stack(inputs[time], state)
        hidden.append(state[-1])
    hidden = tf.convert_to_tensor(hidden)
    logits = dense(tf.reshape(hidden, [-1, UNITS]), ITEMS, "scores")
    loss = tf.reduce_mean(cross_entropy(following, logits))
    step = minimize(tf.train.GradientDescentOptimizer(0.5), loss)

    feed = {
        items: env.integers(ITEMS, STEPS * BATCH),
        following: env.integers(ITEMS, STEPS * BATCH),
    }
    too_early = error_of(sess.run, hidden, feed)
    sess.run(tf.global_variables_initializer())
    return {
        "too_early": too_early,
        "losses": train(sess, step, loss, feed, 6),
        "hidden": sess.run(hidden, feed),
        "weights": values(sess),
    }
