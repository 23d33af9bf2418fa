"""A handwriting model: a peephole LSTM under a mixture of tf.contrib.distributions."""

from common import dense, tf, train

GROUP = "wider"
VERSIONS = ("1.1", "1.14")
TOLERANCE = 1e-3
PARTS = 3


def run(env):
    rnn, distributions = tf.contrib.rnn, tf.contrib.distributions
    strokes = tf.placeholder(tf.float32, [4, 6, 3])
    cell = rnn.MultiRNNCell(
        [
            rnn.LSTMCell(8, use_peepholes=True, cell_clip=1.0, num_proj=6),
            rnn.ResidualWrapper(rnn.LayerNormBasicLSTMCell(6)),
        ]
    )
    outputs, _ = rnn.static_rnn(cell, tf.unstack(strokes[:, :-1], axis=1), dtype=tf.float32)
    head = dense(tf.reshape(tf.stack(outputs, 1), [-1, 6]), 1 + 5 * PARTS, "head")
    lift, weights, means, scales = tf.split(head, [1, PARTS, 2 * PARTS, 2 * PARTS], 1)
    mixture = distributions.Mixture(
        distributions.Categorical(weights),
        [
            distributions.MultivariateNormalDiag(mean, tf.nn.softplus(scale) + 0.1)
            for mean, scale in zip(tf.split(means, PARTS, 1), tf.split(scales, PARTS, 1))
        ],
    )
    following = tf.reshape(strokes[:, 1:], [-1, 3])
    lifted = distributions.Bernoulli(lift[:, 0]).log_prob(tf.to_int32(following[:, 2] > 0))
    loss = -tf.reduce_mean(mixture.log_prob(following[:, :2]) + lifted)
    variables = tf.trainable_variables()
    gradients, norm = tf.clip_by_global_norm(tf.gradients(loss, variables), 1.0)
    with tf.control_dependencies([loss]):
        step = tf.train.RMSPropOptimizer(0.02).apply_gradients(zip(gradients, variables))

    sess, feed = env.start(), {strokes: env.normal(4, 6, 3)}
    return {"losses": train(sess, step, loss, feed), "last": sess.run([norm, mixture.mean()], feed)}
