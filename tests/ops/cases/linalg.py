"""Factorizations and linear systems."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, OLD_CLIENTS, REALS, case, tf

SQUARES = [(1, 1), (4, 4), (2, 3, 11, 11), (0, 3, 3)]
RECTANGLES = [(1, 1), (5, 3), (3, 5), (2, 4, 4), (30, 19), (1, 4)]


def conditioned(t, shape, dtype=np.float64):
    """Far from singular, but in need of pivoting."""
    return (t.normal(*shape) / 4 + 3 * np.eye(shape[-1])[::-1]).astype(dtype)


def positive(t, shape, dtype=np.float64):
    root = conditioned(t, shape, dtype)
    return np.matmul(root, np.swapaxes(root, -1, -2))


def projections(vectors):
    """What the columns say, whatever their signs."""
    return tf.expand_dims(vectors, -2) * tf.expand_dims(vectors, -3)


@case(clients=ALL_CLIENTS)
def cholesky(t):
    for dtype in REALS:
        t.check([t.op("Cholesky", positive(t, shape, dtype)) for shape in SQUARES[:3]])
    a = t.input(positive(t, (2, 5, 5)))
    t.gradients(tf.cholesky(a), [a])
    t.check(t.op("CholeskyGrad", tf.cholesky(a), np.tril(t.normal(2, 5, 5, dtype=np.float64))))
    t.error(t.op("Cholesky", t.normal(2, 3)), match="must be square")


@case(clients=OLD_CLIENTS)
def cholesky_of_indefinite(t):
    t.error(t.op("Cholesky", -np.eye(2)), match="Cholesky decomposition was not successful")


@case(each=["MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant", "Lu"])
def square(t, name):
    for dtype in REALS:
        t.check([t.op(name, conditioned(t, shape, dtype)) for shape in SQUARES])
    singular = t.op(name, np.ones([3, 3]))
    if "Determinant" in name:
        t.check([singular, t.op(name, np.ones([0, 0]))])
    else:
        t.error(singular, match="not invertible")


@case
def square_gradients(t):
    a = t.input(conditioned(t, (2, 4, 4)))
    for y in [
        tf.linalg.inv(a, adjoint=True),
        tf.linalg.det(a),
        tf.linalg.slogdet(a)[1],
        tf.linalg.expm(a),
    ]:
        t.gradients(y, [a])


@case
def solve(t):
    b = t.input(t.normal(2, 4, 3, dtype=np.float64))
    for adjoint in (False, True):
        a = t.input(conditioned(t, (2, 4, 4)))
        t.gradients(tf.linalg.solve(a, b, adjoint=adjoint), [a, b])
        for lower in (False, True):
            a = t.input(positive(t, (3, 1, 4, 4)))
            t.gradients(tf.linalg.triangular_solve(a, b, lower, adjoint), [a, b])
    t.check(t.op("MatrixSolve", conditioned(t, (3, 3), np.float32), t.normal(3, 0)))
    t.error(t.op("MatrixSolve", np.ones([2, 2]), np.ones([2, 1])), match="not invertible")
    t.error(t.op("MatrixTriangularSolve", np.eye(2), np.ones([3, 1])))


@case
def least_squares(t):
    for shape in RECTANGLES:
        a, b = t.normal(*shape, dtype=np.float64), t.normal(*shape[:-1], 2, dtype=np.float64)
        for fast, ridge in [(True, 0), (True, 0.3), (False, 0)]:
            t.check(t.op("MatrixSolveLs", a, b, np.float64(ridge), fast=fast), 1e-8)
    t.check(t.op("MatrixSolveLs", np.ones([4, 3]), np.ones([4, 1]), np.float64(0), fast=False))


@case
def qr(t):
    for dtype in REALS:
        for shape in RECTANGLES:
            t.check(
                [t.op("Qr", t.normal(*shape, dtype=dtype), full_matrices=f) for f in (False, True)]
            )
    t.check([t.op("Qr", np.zeros([3, 2])), t.op("Qr", np.eye(3))])
    a = t.input(t.normal(5, 3, dtype=np.float64))
    t.gradients(tf.linalg.qr(a), [a])


@case
def svd(t):
    for shape in RECTANGLES:
        a = t.input(t.normal(*shape, dtype=np.float64))
        s, u, v = tf.linalg.svd(a)
        t.gradients([s, projections(u), projections(v)], [a], 1e-7)
        t.check(t.op("Svd", t.normal(*shape), compute_uv=False)[0])
    low_rank = np.matmul(t.normal(9, 2, dtype=np.float64), t.normal(2, 6, dtype=np.float64))
    for a in [
        low_rank,
        low_rank.T * 1e-200,
        np.zeros([3, 2]),
        np.eye(5, k=1),
        np.diag([1.0, -3, 0, 3]),
    ]:
        s, u, v = tf.linalg.svd(t.input(a), full_matrices=True)
        k = min(a.shape)
        t.check([s, tf.matmul(u[:, :k] * s, v[:, :k], transpose_b=True)])
        t.check([tf.matmul(x, x, transpose_a=True) for x in (u, v)])
    t.check(tf.linalg.svd(t.input([[np.nan, 1], [1, 1]]), compute_uv=False))


@case
def symmetric_eigen(t):
    for shape in SQUARES[:3]:
        a = t.input(t.normal(*shape, dtype=np.float64))
        e, v = tf.linalg.eigh(a)
        t.gradients([e, projections(v)], [a], 1e-7)
        t.check(t.op("SelfAdjointEigV2", t.normal(*shape), compute_v=False)[0])
    for a in [np.eye(3), np.zeros([2, 2]), np.ones([4, 4]), np.diag([2.0, -2, 0])]:
        e, v = tf.linalg.eigh(t.input(a))
        t.check([e, tf.matmul(v * e, v, transpose_b=True), tf.matmul(v, v, transpose_b=True)])


@case
def tridiagonal_product(t):
    for batch, m, n in [((), 1, 2), ((), 2, 1), ((2, 3), 5, 4), ((0,), 3, 2)]:
        for dtype in REALS:
            diagonals = [t.normal(*batch, 1, m, dtype=dtype) for _ in range(3)]
            t.check(t.op("TridiagonalMatMul", *diagonals, t.normal(*batch, m, n, dtype=dtype)))
    bands, x = t.input(t.normal(2, 3, 5)), t.input(t.normal(2, 5, 4))
    t.gradients(tf.linalg.tridiagonal_matmul(bands, x), [bands, x])
    short = [t.normal(1, 4)] * 3
    t.error(t.op("TridiagonalMatMul", *short, t.normal(5, 2)), match="each diagonal must be")


@case
def tridiagonal_systems(t):
    for batch, m, n in [((), 1, 2), ((), 2, 1), ((2, 3), 6, 4), ((0,), 3, 2)]:
        bands, b = (
            t.normal(*batch, 3, m, dtype=np.float64),
            t.normal(*batch, m, n, dtype=np.float64),
        )
        t.check(t.op("TridiagonalSolve", bands, b), 1e-8)
    bands, b = t.input(t.normal(2, 3, 5) + np.float32([[0], [4], [0]])), t.input(t.normal(2, 5, 4))
    t.gradients(tf.linalg.tridiagonal_solve(bands, b), [bands, b], 1e-4)
    t.error(t.op("TridiagonalSolve", t.normal(3, 4), t.normal(5, 2)), match="Expected 3 diagonals")


@case
def square_roots(t):
    for batch, n in [((), 1), ((), 2), ((2, 3), 5), ((), 24), ((0,), 3)]:
        a = t.normal(*batch, n, n, dtype=np.float64) + np.eye(n) * (2 + 2 * n**0.5)
        t.check(
            [t.op("MatrixSquareRoot", a), t.op("MatrixSquareRoot", a @ a.swapaxes(-1, -2))], 1e-8
        )
    for a in ([[0, -1], [1, 0]], np.roll(np.eye(3), 1, 0), np.diag([4, 0, 9]), [[-1]]):
        t.check(t.op("MatrixSquareRoot", np.float64(a)), 1e-8)
    a = t.input(t.normal(3, 3) + np.eye(3, dtype=np.float32) * 5)
    t.gradients(tf.linalg.sqrtm(a), [a], 1e-4)
    t.error(t.op("MatrixSquareRoot", t.normal(2, 3)), match="must be square")


@case(v2=False)
def large_factorizations_side_by_side(t):
    n = 96
    x = tf.Variable(t.normal(n, n, dtype=np.float64))
    sign = t.input(1.0, np.float64)
    gram = tf.matmul(x, x, transpose_b=True) + n * np.eye(n)
    factor = tf.linalg.cholesky(sign * gram, name="factor")
    parts = [tf.linalg.inv(gram), tf.linalg.svd(x)[0], factor, tf.linalg.inv(factor)]
    with tf.control_dependencies(parts):
        doubled = tf.assign(x, 2 * x)
    parts += [tf.linalg.svd(doubled)[0], tf.linalg.inv(t.normal(300, 9, 9) + 9 * np.eye(9))]
    t.initialize()
    t.run(parts)
    t.error(parts, {sign: -1.0}, match='"factor"')
    t.run(x)
