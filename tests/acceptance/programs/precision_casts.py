"""Casts are exact; arithmetic and gradients in half, bfloat16 and float64 keep their precision."""

import numpy as np

from common import tf

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True
TOLERANCE = {"float16": 5e-3, "bfloat16": 4e-2, "float64": 1e-12}
AWKWARD = [0.1, -2.75, 1.00390625, 1.01171875, 2049.0, 65519.0, 7e4, 3e-6, np.inf, -np.inf, np.nan]


def run(env):
    x, awkward = tf.placeholder(tf.float32, [4, 6]), tf.placeholder(tf.float32, [None])
    kernel = tf.constant(0.4 * env.normal(6, 3))
    sess = env.session()
    results = {
        "integers": sess.run(
            [tf.cast(awkward, t) for t in (tf.int32, tf.int64, tf.bool)],
            {awkward: [0.0, 0.9, -1.9, 300.5]},
        )
    }
    for dtype in (tf.float16, tf.bfloat16, tf.float64):
        cast, low = tf.cast(awkward, dtype), tf.cast(kernel, dtype)
        y = tf.tanh(tf.matmul(tf.cast(x, dtype), low)) + tf.constant([0.5, 1.0, 2.0], dtype)
        fed = tf.placeholder(dtype, [None])
        rounded = sess.run(cast, {awkward: AWKWARD})
        results["cast_" + dtype.name] = [
            rounded,
            sess.run(tf.cast(fed, tf.float32), {fed: rounded}),
        ]
        results[dtype.name] = sess.run(
            [y, tf.gradients(tf.reduce_sum(y * y), low)], {x: env.normal(4, 6)}
        )
    return results
