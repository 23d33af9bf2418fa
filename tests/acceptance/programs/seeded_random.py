"""Seeded random ops give TensorFlow's streams, which advance per run and restart per session."""

from common import ALL, tf

GROUP = "basics"
VERSIONS = ALL
TOLERANCE = {"normal": 1e-5, "truncated": 1e-5, "dropout": 1e-6, "initializer": 1e-6}


def run(env):
    tf.set_random_seed(1234)
    draws = {
        "uniform": tf.random_uniform([5, 7], seed=1),
        "normal": tf.random_normal([3, 11], seed=2),
        "truncated": tf.truncated_normal([301], seed=3),
        "dropout": tf.nn.dropout(tf.ones([6, 9]), 0.7, seed=4),
    }
    kernel = tf.get_variable("kernel", [4, 5], initializer=tf.random_uniform_initializer(-1, 1, 5))

    sess = env.start()
    runs = [
        sess.run(draws),
        sess.run(draws),
        {name: sess.run(draw) for name, draw in draws.items()},
        env.session().run(draws),
    ]
    results = {name: [drawn[name] for drawn in runs] for name in draws}
    results["initializer"] = sess.run(kernel)
    return results
