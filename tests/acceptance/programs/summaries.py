"""Merged scalar and histogram summaries, compared after parsing."""

import numpy as np

from common import ALL, tf

GROUP = "models"
VERSIONS = ALL
TOLERANCE = {"scalars": 1e-5, "moments": 1e-6, "limits": 1e-12}


def run(env):
    x = tf.placeholder(tf.float32, [None, 5])
    tf.summary.scalar("power", tf.reduce_mean(tf.square(x)))
    tf.summary.scalar("rows", tf.shape(x)[0])
    with tf.name_scope("layer"):
        tf.summary.histogram("activations", tf.nn.relu(x))
        tf.summary.histogram("weights", tf.get_variable("weights", [40]))
    merged = tf.summary.merge_all()

    sess = env.start()
    results = {name: [] for name in ("tags", "scalars", "moments", "limits", "counts")}
    for rows in (8, 3):
        for value in tf.Summary.FromString(sess.run(merged, {x: env.normal(rows, 5)})).value:
            results["tags"].append(value.tag)
            if value.HasField("histo"):
                h = value.histo
                results["moments"].append([h.min, h.max, h.num, h.sum, h.sum_squares])
                results["limits"].append(list(h.bucket_limit))
                results["counts"].append(np.array(h.bucket))
            else:
                results["scalars"].append(value.simple_value)
    return results
