"""Matrix products, einsum and cross products."""

import itertools

import numpy as np

from tests.ops.harness import FLOATS, INDICES, REALS, case, tf

FLAGS = list(itertools.product([False, True], repeat=2))
SIZES = dict(zip("bhijk", [2, 3, 4, 5, 6]), o=1, z=0)
EQUATIONS = """ij,jk->ik ij,kj->ki bij,bjk->bik bihk,bjhk->bhij bij,jhk->bihk i,j->ij i,i-> ij,ij->i
ij,k->k ,ij->ji ij->ji ijk->j ii->i ii-> i->ii iji->jii bii,ij->bj iz,zj->ij zi,ij->zj io,oj->ij"""


def matrices(t, batch, rows, columns, flipped):
    return t.input(t.normal(*batch, *((columns, rows) if flipped else (rows, columns))))


@case
def matmul(t):
    for dtype in FLOATS + INDICES:
        t.check(t.op("MatMul", t.sample(dtype, 3, 4), t.sample(dtype, 4, 5)))
    for m, k, n in [(3, 4, 5), (1, 7, 1), (4, 1, 3), (0, 2, 3), (2, 0, 3), (33, 40, 17)]:
        for flip_a, flip_b in FLAGS:
            a, b = matrices(t, (), m, k, flip_a), matrices(t, (), k, n, flip_b)
            t.gradients(tf.matmul(a, b, flip_a, flip_b), [a, b])
    t.check(
        t.op("SparseMatMul", t.normal(4, 3), t.normal(4, 5), transpose_a=True, b_is_sparse=True)
    )
    t.error(t.op("MatMul", t.normal(2, 3), t.normal(4, 3)), match="agree with transpose_b=True")
    t.error(t.op("MatMul", t.normal(3), t.normal(3, 3)), match="not a matrix")


@case
def batch_matmul(t):
    for left, right in [((2,), (2,)), ((2, 1), (3,)), ((), (2,)), ((2, 3), ()), ((0,), (1,))]:
        for flip_a, flip_b in FLAGS:
            a, b = matrices(t, left, 3, 4, flip_a), matrices(t, right, 4, 5, flip_b)
            t.gradients(t.op("BatchMatMulV2", a, b, adj_x=flip_a, adj_y=flip_b), [a, b])
    for dtype in FLOATS + INDICES:
        t.check(t.op("BatchMatMul", t.sample(dtype, 2, 3, 4), t.sample(dtype, 2, 4, 5)))
    t.check(
        t.op("BatchMatMulV3", t.sample(np.int8, 2, 3, 4), t.sample(np.int8, 4, 5), Tout=tf.int32)
    )
    t.error(t.op("BatchMatMulV2", t.normal(2, 3, 4), t.normal(3, 4, 5)))
    t.error(t.op("BatchMatMulV2", t.normal(2, 3, 4), t.normal(2, 3, 4)))


@case
def einsum(t):
    for equation in EQUATIONS.split():
        terms = equation.split("->")[0].split(",")
        xs = [t.input(t.normal(*[SIZES[label] for label in term])) for term in terms]
        t.gradients(t.op("Einsum", xs, equation=equation), xs)
    for left, right in [((2, 3), (2, 3)), ((2, 1), (3,)), ((), (2,)), ((1,), (1,)), ((2,), (1,))]:
        xs = [t.input(t.normal(*left, 4, 5)), t.input(t.normal(5, *right, 6))]
        t.gradients(t.op("Einsum", xs, equation="...ij,j...k->i...k"), xs)
    for dtype in FLOATS + INDICES:
        t.check(t.op("Einsum", [t.sample(dtype, 2, 3), t.sample(dtype, 3)], equation="ij,j->i"))
    for equation in ["ij,ij->i", "ij,j->i", "...j,jk->k"]:
        t.error(t.op("Einsum", [t.normal(2, 3), t.normal(3, 2)], equation=equation))


@case
def cross(t):
    for dtype in REALS + INDICES:
        for shape in [(3,), (2, 4, 3), (0, 3)]:
            t.check(t.op("Cross", t.sample(dtype, *shape), t.sample(dtype, *shape)))
    t.error(t.op("Cross", t.normal(4), t.normal(4)))
    t.error(t.op("Cross", t.normal(3), t.normal(2, 3)))
