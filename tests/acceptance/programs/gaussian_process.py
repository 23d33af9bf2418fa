"""Gaussian process regression in float64: fits a kernel, then predicts with its variance."""

import numpy as np

from common import ALL, minimize, tf, train

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 1e-7


def positive(name, shape):
    return tf.nn.softplus(tf.Variable(np.zeros(shape), name=name))


def run(env):
    x, new_x = (tf.placeholder(tf.float64, [None, 2]) for _ in range(2))
    y = tf.placeholder(tf.float64, [None, 1])
    scales, height, noise = positive("scales", 2), positive("height", ()), positive("noise", ())

    def kernel(a, b):
        gaps = tf.squared_difference(tf.expand_dims(a / scales, 1), tf.expand_dims(b / scales, 0))
        r = tf.sqrt(3 * tf.reduce_sum(gaps, 2) + 1e-12)
        return height * (1 + r) * tf.exp(-r)

    covariance = kernel(x, x) + noise * tf.eye(tf.shape(x)[0], dtype=tf.float64)
    factor = tf.cholesky(covariance)
    whitened = tf.matrix_triangular_solve(factor, y)
    loss = 0.5 * tf.reduce_sum(whitened**2) + tf.reduce_sum(tf.log(tf.matrix_diag_part(factor)))
    step = minimize(tf.train.AdamOptimizer(0.1), loss)

    cross = kernel(x, new_x)
    mean = tf.matmul(cross, tf.cholesky_solve(factor, y), transpose_a=True)
    spread = kernel(new_x, new_x) - tf.matmul(cross, tf.matrix_solve(covariance, cross), True)
    precision = tf.matrix_inverse(covariance)
    diagnostics = {
        "leave_one_out": tf.matmul(precision, y)[:, 0] / tf.diag_part(precision),
        "freedom": tf.trace(tf.matmul(kernel(x, x), precision)),
        "volume": tf.matrix_determinant(spread),
        "spectrum": tf.self_adjoint_eigvals(covariance),
        "linear_fit": tf.matrix_solve_ls(x, y, 0.1),
    }

    points = env.rng.randn(10, 2)
    feed = {x: points, y: np.sin(points.sum(1, keepdims=True)), new_x: env.rng.randn(4, 2)}
    sess = env.start()
    return {
        "losses": train(sess, step, loss, feed),
        "prediction": sess.run([mean, spread], feed),
        "diagnostics": sess.run(diagnostics, feed),
    }
