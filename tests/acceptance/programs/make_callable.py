"""Training through Session.make_callable, with and without arguments, mixed with plain runs."""

from common import regression, tf, values

GROUP = "models"
VERSIONS = ("1.14", "2.19")


def run(env):
    loss, step, feed = regression(env)
    ((x, data),) = feed.items()
    sess = env.start()
    learn = sess.make_callable([loss, step], [x])
    read = sess.make_callable(tf.trainable_variables())
    tick = sess.make_callable(tf.assign_add(tf.train.get_global_step(), 100))
    return {
        "before": read(),
        "losses": [learn(data[:rows])[0] for rows in (8, 3, 8)],
        "ticks": [tick(), tick()],
        "after": read(),
        "plain": values(sess),
    }
