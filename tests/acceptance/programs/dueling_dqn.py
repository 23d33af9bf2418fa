"""Double Q-learning on uint8 frames, with a dueling head, Huber loss and a target network."""

from common import ALL, conv, dense, tf, values

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
ACTIONS = 4


def q_values(frames, scope, reuse=None):
    with tf.variable_scope(scope, reuse=reuse):
        h = tf.transpose(tf.cast(frames, tf.float32) / 255, [0, 2, 3, 1])
        h = tf.reshape(tf.nn.relu(conv(h, 4, "eyes", 4, 2, "VALID")), [-1, 64])
        advantage = dense(h, ACTIONS, "advantage")
        return dense(h, 1, "value") + advantage - tf.reduce_mean(advantage, 1, True)


def run(env):
    before, after = (tf.placeholder(tf.uint8, [None, 2, 10, 10]) for _ in range(2))
    action, reward = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None])
    done = tf.placeholder(tf.bool, [None])
    q = q_values(before, "online")
    best = tf.cast(tf.argmax(q_values(after, "online", True), 1), tf.int32)
    rows = tf.range(tf.shape(action)[0])
    future = tf.gather_nd(q_values(after, "target"), tf.stack([rows, best], 1))
    goal = tf.clip_by_value(reward, -1, 1) + 0.99 * tf.where(done, tf.zeros_like(future), future)
    error = tf.reduce_sum(q * tf.one_hot(action, ACTIONS), 1) - tf.stop_gradient(goal)
    loss = tf.reduce_mean(tf.where(tf.abs(error) < 1, 0.5 * tf.square(error), tf.abs(error) - 0.5))

    online, target = (tf.get_collection("trainable_variables", s) for s in ("online", "target"))
    optimizer = tf.train.RMSPropOptimizer(0.01, 0.95, 0.5, 0.01, centered=True)
    gradients = [tf.clip_by_norm(g, 0.5) for g in tf.gradients(loss, online)]
    with tf.control_dependencies(gradients + [loss]):
        step = optimizer.apply_gradients(zip(gradients, online))
    synchronize = tf.group(*[old.assign(new) for old, new in zip(target, online)])

    sess, errors = env.start(), []
    for i in range(5):
        if i % 2 == 0:
            sess.run(synchronize)
        feed = {frames: env.integers(256, 6, 2, 10, 10) for frames in (before, after)}
        feed.update({action: env.integers(4, 6), reward: env.normal(6), done: env.integers(2, 6)})
        errors.append(sess.run([error, step], feed)[0])
    return {"errors": errors, "q": sess.run(q, {before: feed[before][:1]}), "weights": values(sess)}
