"""Two interleaved partial runs, each fed a value that the client derives from its first fetch."""

from common import ALL, dense, tf

GROUP = "models"
VERSIONS = ALL


def run(env):
    x, reward = tf.placeholder(tf.float32, [2, 3]), tf.placeholder(tf.float32, [2, 4])
    calls = tf.Variable(0, trainable=False)
    with tf.control_dependencies([tf.assign_add(calls, 1)]):
        counted = tf.identity(x)
    policy = tf.tanh(dense(counted, 4, "policy"))
    gain = tf.reduce_sum(policy * reward)
    (gradient,) = tf.gradients(gain, tf.trainable_variables()[:1])

    sess = env.start()
    handles = [sess.partial_run_setup([policy, gain, gradient], [x, reward]) for _ in range(2)]
    actions = [sess.partial_run(handle, policy, {x: env.normal(2, 3)}) for handle in handles]
    gains = [
        sess.partial_run(handle, [gain, gradient], {reward: action + 1})
        for handle, action in zip(handles[::-1], actions[::-1])
    ]
    return {"actions": actions, "gains": gains, "calls": sess.run(calls)}
