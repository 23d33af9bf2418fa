"""PPO with tf.distributions: advantages by a reverse scan, and a Fisher-vector product."""

from common import dense, minimize, tf, train

GROUP = "wider"
VERSIONS = ("1.14", "2.19")
TOLERANCE = 5e-4


def run(env):
    states, moves = tf.placeholder(tf.float32, [None, 5]), tf.placeholder(tf.float32, [None, 2])
    gears = tf.placeholder(tf.int32, [None])
    rewards, old_log_p = (tf.placeholder(tf.float32, [None]) for _ in range(2))
    h = tf.tanh(dense(states, 8, "body"))
    move = tf.distributions.Normal(dense(h, 2, "mean"), tf.exp(tf.get_variable("log_std", [2])))
    gear = tf.distributions.Categorical(dense(h, 3, "gear"))
    value = tf.squeeze(dense(h, 1, "value"), 1)
    log_p = tf.reduce_sum(move.log_prob(moves), 1) + gear.log_prob(gears)

    deltas = rewards + 0.99 * tf.concat([value[1:], [0.0]], 0) - value
    gain = tf.stop_gradient(tf.scan(lambda later, now: now + 0.9 * later, deltas, reverse=True))
    mean, variance = tf.nn.moments(gain, [0])
    advantage = (gain - mean) * tf.rsqrt(variance + 1e-8)
    ratio = tf.exp(log_p - old_log_p)
    surrogate = tf.minimum(ratio * advantage, tf.clip_by_value(ratio, 0.8, 1.2) * advantage)
    entropy = tf.reduce_mean(gear.entropy()) + tf.reduce_mean(move.entropy())
    value_loss = tf.losses.huber_loss(tf.stop_gradient(gain + value), value)
    loss = tf.check_numerics(value_loss - tf.reduce_mean(surrogate) - 0.01 * entropy, "loss")
    step = minimize(tf.train.AdamOptimizer(0.01, epsilon=1e-4), loss)

    frozen = tf.distributions.Normal(tf.stop_gradient(move.loc), tf.stop_gradient(move.scale))
    policy = tf.trainable_variables("body|mean|log_std")

    def flat_gradient(y):
        return tf.concat([tf.reshape(g, [-1]) for g in tf.gradients(y, policy)], 0)

    slope = flat_gradient(tf.reduce_mean(tf.distributions.kl_divergence(frozen, move)))
    fisher_product = flat_gradient(tf.tensordot(slope, env.normal(int(slope.shape[0])), 1))

    sess = env.start()
    feed = {states: env.normal(9, 5), moves: env.normal(9, 2), gears: env.integers(3, 9)}
    feed.update({rewards: env.normal(9), old_log_p: sess.run(log_p, feed)})
    return {
        "losses": train(sess, step, loss, feed),
        "fisher_product": sess.run(fisher_product, feed),
        "greedy": sess.run([gear.mode(), move.mode()], feed),
    }
