"""A recursive network over fed trees: a loop that reads earlier nodes from a TensorArray."""

from common import ALL, cross_entropy, dense, minimize, tf, train, values

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
UNITS = 4


def run(env):
    words, labels = (tf.placeholder(tf.int32, [None]) for _ in range(2))
    children = tf.placeholder(tf.int32, [None, 2])
    table = tf.get_variable("words", [9, 2 * UNITS])
    gates = tf.get_variable("gates", [2 * UNITS, 5 * UNITS])
    count = tf.size(words)

    def visit(i, states):
        def combine():
            (left_c, left_h), (right_c, right_h) = (
                tf.split(states.read(children[i, side]), 2, 1) for side in (0, 1)
            )
            new, *doors = tf.split(tf.matmul(tf.concat([left_h, right_h], 1), gates), 5, 1)
            enter, keep_left, keep_right, leave = map(tf.sigmoid, doors)
            c = enter * tf.tanh(new) + keep_left * left_c + keep_right * right_c
            return tf.concat([c, leave * tf.tanh(c)], 1)

        state = tf.cond(words[i] >= 0, lambda: tf.gather(table, words[i : i + 1]), combine)
        return i + 1, states.write(i, state)

    states = tf.TensorArray(tf.float32, count, clear_after_read=False, infer_shape=False)
    _, states = tf.while_loop(lambda i, _: i < count, visit, [0, states], parallel_iterations=1)
    logits = dense(tf.reshape(states.concat(), [-1, 2 * UNITS])[:, UNITS:], 3, "mood")
    loss = tf.reduce_sum(cross_entropy(labels, logits))
    step = minimize(tf.train.ProximalAdagradOptimizer(0.1, l2_regularization_strength=0.01), loss)

    leaf = [-1, -1]
    trees = [
        ([3, 5, -1], [leaf, leaf, [0, 1]]),
        ([1, 8, -1, 3, 2, -1, -1], [leaf, leaf, [0, 1], leaf, leaf, [3, 4], [2, 5]]),
        ([7, 0, 4, -1, -1], [leaf, leaf, leaf, [1, 2], [0, 3]]),
    ]
    sess, losses = env.start(), []
    for tokens, links in trees:
        feed = {words: tokens, children: links, labels: env.integers(3, len(tokens))}
        losses.append(train(sess, step, loss, feed, 2))
    return {"losses": losses, "weights": values(sess)}
