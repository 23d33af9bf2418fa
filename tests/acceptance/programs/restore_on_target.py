"""The target restores a local checkpoint, trains on, and refuses unsuitable ones."""

from common import ALL, error_of, regression, tf, train, values

GROUP = "state"
VERSIONS = ALL


def run(env):
    loss, step, feed = regression(env)
    local = env.start(local=True)
    train(local, step, loss, feed)
    path = tf.train.Saver().save(local, env.path("model"))

    with env.graph():
        loss, step, feed = regression(env)
        sess = env.session()
        tf.train.Saver().restore(sess, path)
        results = {
            "restored": values(sess, tf.global_variables()),
            "losses": train(sess, step, loss, feed),
        }
        other = tf.get_variable("other", [3])
        for case, key in (("missing_key", "other"), ("wrong_shape", "hidden/bias")):
            results[case] = error_of(tf.train.Saver({key: other}).restore, sess, path)
        results["weights"] = values(sess, tf.trainable_variables()[:-1])
    return results
