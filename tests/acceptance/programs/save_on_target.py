"""The target writes checkpoints of several dtypes; local TensorFlow reads them and trains on."""

import os

from common import ALL, regression, tf, train, values

GROUP = "state"
VERSIONS = ALL


def build(env):
    tf.Variable(env.normal(2, 3).astype("float64"), False, name="statistics")
    tf.Variable(env.normal(3) > 0, False, name="flags")
    tf.Variable(env.integers(99, 4), False, name="counts")
    return regression(env)


def run(env):
    loss, step, feed = build(env)
    sess, saver = env.start(), tf.train.Saver(max_to_keep=2)
    for number in range(3):
        train(sess, step, loss, feed, 2)
        path = saver.save(sess, env.path("model"), number)
    reader = tf.train.NewCheckpointReader(path)
    results = {
        "files": sorted(os.listdir(os.path.dirname(path))),
        "stored": {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()},
    }

    with env.graph():
        loss, step, feed = build(env)
        local = env.session(local=True)
        tf.train.Saver().restore(local, path)
        results["restored"] = values(local, tf.global_variables())
        results["losses"] = train(local, step, loss, feed)
    return results
