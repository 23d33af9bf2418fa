"""Sparse tensors, sets and edit distances."""

import numpy as np

from tests.ops.harness import INDICES, REALS, case, tf

TYPES = [np.float32, np.int64, object]
DENSITIES = [0.4, 0]


def parts(t, *shape, dtype=np.float32, density=0.4, shuffled=False):
    indices = np.argwhere(t.uniform(0, 1, *shape) < density)
    if shuffled:
        t.rng.shuffle(indices)
    return indices, t.sample(dtype, len(indices)), np.int64(shape)


def sparse(t, *shape, **options):
    return tf.SparseTensor(*map(t.input, parts(t, *shape, **options)))


def sequences(t, dtype, *lengths):
    indices = np.int64([[i, j] for i, n in enumerate(lengths) for j in range(n)]).reshape(-1, 2)
    return indices, t.sample(dtype, len(indices)), np.int64([len(lengths), max(lengths)])


@case
def to_dense(t):
    for dtype in TYPES + [np.bool_, np.float16]:
        for density in DENSITIES:
            indices, values, shape = parts(t, 3, 4, 2, dtype=dtype, density=density)
            t.check(t.op("SparseToDense", indices, shape, values, t.sample(dtype)))
    t.check([t.op("SparseToDense", np.int32(i), [5], 1.0, 0.0) for i in (2, [1, 3])])
    t.check(
        t.op("SparseToDense", np.int32([3, 1, 3]), [5], t.normal(3), 0.0, validate_indices=False)
    )
    for indices, phrase in [([3, 1], "out of order"), ([1, 1], "repeated"), ([5], "out of bounds")]:
        t.error(t.op("SparseToDense", np.int32(indices), [5], 1.0, 0.0), match=phrase)


@case
def dense_matmul(t):
    for adjoint_a in (False, True):
        for adjoint_b in (False, True):
            a = sparse(t, *((5, 4) if adjoint_a else (4, 5)), shuffled=True)
            b = t.input(t.normal(*((3, 5) if adjoint_b else (5, 3))))
            t.gradients(tf.sparse_tensor_dense_matmul(a, b, adjoint_a, adjoint_b), [a.values, b])
    for dtype in [np.float64, np.float16, np.int32]:
        for density in DENSITIES:
            a = parts(t, 4, 5, dtype=dtype, density=density)
            t.check(t.op("SparseTensorDenseMatMul", *a, t.sample(dtype, 5, 2)))
    t.error(
        t.op("SparseTensorDenseMatMul", *parts(t, 4, 5), t.normal(4, 2)), match="inner dimension"
    )
    t.error(t.op("SparseTensorDenseMatMul", np.int64([[0, 7]]), [1.0], [2, 2], t.normal(2, 2)))


@case
def with_dense(t):
    a, b = sparse(t, 3, 4), t.input(t.normal(3, 4))
    t.gradients(tf.sparse_add(a, b), [a.values, b])
    t.gradients([(a * b).values, (a / b).values], [a.values, b], 1e-4)
    for name in ["SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv"]:
        for shape in [(), (4,), (3, 1), (2, 3, 4)]:
            t.check(t.op(name, *parts(t, 2, 3, 4), t.normal(*shape)))
        t.error(t.op(name, *parts(t, 3, 4), t.normal(3)))
    t.error(t.op("SparseTensorDenseAdd", *parts(t, 3, 4), t.normal(3, 5)))


@case(each=DENSITIES)
def layout(t, density):
    for dtype in TYPES:
        options = {"dtype": dtype, "density": density}
        t.check(t.op("SparseReorder", *parts(t, 3, 4, 2, shuffled=True, **options)))
        x = parts(t, 4, 7, **options)
        for start, size in [([1, 2], [2, 3]), ([0, 5], [9, 9]), ([6, 0], [1, 1])]:
            t.check(t.op("SparseSlice", *x, np.int64(start), np.int64(size)))
        t.check([t.op("SparseSplit", np.int64(axis), *x, num_split=3) for axis in (0, -1)])
        for axis in (0, -1):
            pieces = zip(x, parts(t, 4, 7, dtype=dtype), x)
            t.check(t.op("SparseConcat", *map(list, pieces), concat_dim=axis))
        holes = parts(t, 9, 2, shuffled=True, **options)
        t.check(t.op("SparseFillEmptyRows", *holes, t.sample(dtype)))
    indices, _, shape = parts(t, 2, 3, 4, density=density)
    t.check(
        [t.op("SparseReshape", indices, shape, np.int64(s)) for s in ([6, 4], [-1], [2, -1, 2, 3])]
    )


@case
def layout_errors(t):
    indices, values, shape = x = parts(t, 4, 6)
    for wanted in ([5, 5], [-1, -1], [-1, 5]):
        t.error(t.op("SparseReshape", indices, shape, np.int64(wanted)))
    t.error(t.op("SparseConcat", *map(list, zip(x, parts(t, 4, 5))), concat_dim=0))
    t.error(t.op("SparseSplit", np.int64(0), *x, num_split=5))
    t.error(t.op("SparseFillEmptyRows", indices, values, np.int64([1, 6]), 0.0))
    t.error(t.op("SparseReorder", indices, values[1:], shape))


@case
def layout_gradients(t):
    x, shuffled, fill = sparse(t, 9, 3), sparse(t, 4, 5, shuffled=True), t.input(t.normal())
    t.gradients(tf.sparse_reorder(shuffled).values, [shuffled.values])
    t.gradients(tf.sparse_slice(x, [2, 1], [5, 2]).values, [x.values])
    t.gradients(tf.sparse_fill_empty_rows(x, fill)[0].values, [x.values, fill])


@case(each=DENSITIES)
def arithmetic(t, density):
    for dtype in REALS + INDICES:
        a, b = parts(t, 4, 5, dtype=dtype, density=density), parts(t, 4, 5, dtype=dtype)
        t.check([t.op("SparseAdd", *a, *b, dtype(threshold)) for threshold in (0, 2)])
        t.check([t.op(name, *a, *b) for name in ("SparseSparseMaximum", "SparseSparseMinimum")])
    a, b = sparse(t, 4, 5, density=density), sparse(t, 4, 5, density=0.7)
    t.gradients(tf.sparse_add(a, b, threshold=1).values, [a.values, b.values])
    t.error(t.op("SparseAdd", *parts(t, 4, 5), *parts(t, 4, 6), 0.0))


@case(each=["Sum", "Max", "SumSparse", "MaxSparse"])
def reduce(t, kind):
    for dtype in (np.float32, np.int32):
        x = parts(t, 3, 4, 2, dtype=dtype, density=0.3, shuffled=True)
        for axes in ([0], [-1], [0, 2], [0, 1, 2]):
            t.check([t.op("SparseReduce" + kind, *x, axes, keep_dims=k) for k in (False, True)])
    t.error(t.op("SparseReduce" + kind, *x, np.int32([3])))


@case
def softmax(t):
    x = sparse(t, 2, 4, 5)
    t.gradients(tf.sparse_softmax(x).values, [x.values])
    t.check(t.op("SparseSoftmax", *parts(t, 4, 5, dtype=np.float64, shuffled=True)))


@case(each=["sum", "mean", "sqrtn"])
def embeddings(t, combiner):
    indices, weights, shape = map(t.input, parts(t, 7, 3))
    ids = tf.SparseTensor(
        indices, t.input(t.integers(-1, 9, weights.shape[0], dtype=np.int64)), shape
    )
    table = t.input(t.normal(9, 4))
    for weighted in (None, tf.SparseTensor(indices, weights, shape)):
        t.gradients(tf.nn.safe_embedding_lookup_sparse(table, ids, weighted, combiner), [table])


@case(each=["a-b", "b-a", "intersection", "union"])
def sets(t, operation):
    for dtype in [np.int32, np.int64, np.uint8, object]:
        dense, listed = t.sample(dtype, 2, 3, 6), parts(t, 2, 3, 5, dtype=dtype)
        for name, operands in [
            ("DenseToDense", (dense, t.sample(dtype, 2, 3, 4))),
            ("DenseToSparse", (dense, *listed)),
            ("SparseToSparse", (*parts(t, 2, 3, 9, dtype=dtype), *listed)),
        ]:
            t.check(t.op(name + "SetOperation", *operands, set_operation=operation))
        t.check(t.op("SetSize", *listed))
    t.error(t.op("DenseToDenseSetOperation", dense, dense[:1], set_operation=operation))


@case
def edit_distance(t):
    for dtype in INDICES + [object]:
        guess, truth = sequences(t, dtype, 9, 0, 3, 0, 20), sequences(t, dtype, 7, 2, 0, 0, 25, 1)
        t.check([t.op("EditDistance", *guess, *truth, normalize=n) for n in (False, True)])


@case
def malformed_arguments(t):
    unordered = np.int64([[1, 0], [0, 1]]), np.int32([5, 6]), np.int64([2, 2])
    t.error(t.op("SetSize", *unordered), match="indices[1] is out of order")
    one, four = np.int32(1), np.int32(4)
    twice = t.op("SparseToDense", np.int32([[0, 2], [0, 2]]), np.int32([2, 3]), one, one)
    t.error(twice, match="indices[1] = [0,2] is repeated")
    t.error(t.op("SparseToDense", one, four, one, one), match="should be a vector")
    t.error(t.op("UnsortedSegmentSum", one, one, np.int32([4])), match="should be a scalar")
    t.error(t.op("Cumsum", t.normal(3), np.int32([0])), match="must be a scalar")
    t.error(t.op("RandomUniform", four, dtype=tf.float32), match="must be a vector")
    t.error(t.op("Slice", t.normal(9), one, four), match="to be 1-D")
