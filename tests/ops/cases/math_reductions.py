"""Reductions, running totals, ranges, segments, histograms and ordering."""

import numpy as np

from tests.ops.harness import FLOATS, INDICES, REALS, SPECIAL, case, tf

TYPES = FLOATS + INDICES + [np.uint8]
AXES = [[], [0], [-1], [0, 2], [2, 1, 0], 1]
SORTED_IDS = np.int32([0, 0, 2, 2, 2, 5])


@case(each=["Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm", "All", "Any"])
def reduce(t, name):
    types = [np.bool_] if name in ("All", "Any") else TYPES
    for dtype in REALS if name == "EuclideanNorm" else types:
        t.check(t.op(name, t.sample(dtype, 3, 4), np.int64(1)))
    dtype = np.bool_ if name in ("All", "Any") else np.float32
    for axes in AXES:
        x = np.abs(t.sample(dtype, 2, 3, 5))
        t.check([t.op(name, x, np.int32(axes), keep_dims=keep) for keep in (False, True)])
    t.check([t.op(name, t.sample(dtype, 0, 3), np.int32(axis)) for axis in (0, 1)])
    t.check(t.op(name, np.array([SPECIAL, SPECIAL[::-1]]).astype(dtype), np.int32(0)))
    t.error(t.op(name, t.sample(dtype, 2, 3), np.int32(2)), match="Invalid reduction dimension")


@case(each=["Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"])
def reduce_gradient(t, name):
    x = t.input(t.normal(2, 3, 4), static=False)
    for axes in AXES[1:4]:
        t.gradients(t.op(name, x, axes), [x])


@case
def long_sum(t):
    x = t.input(t.uniform(0, 1, 300, 1000))
    t.check([tf.reduce_mean(x, axis) for axis in (None, 0, 1)] + [tf.reduce_logsumexp(x)])


@case(each=["ArgMax", "ArgMin"])
def arg_extreme(t, name):
    for dtype in TYPES + [np.bool_]:
        t.check([t.op(name, t.sample(dtype, 3, 20, 4), np.int32(axis)) for axis in (0, 1, -1)])
    t.check(t.op(name, np.float32([1, np.inf, -np.inf]), np.int64(0), output_type=tf.int32))
    t.check(t.op(name, t.normal(0, 3), np.int32(1)))
    t.error(t.op(name, t.normal(0, 3), np.int32(0)), match="is empty")
    t.error(t.op(name, t.normal(2, 3), np.int32(2)))


@case(each=["Cumsum", "Cumprod", "CumulativeLogsumexp"])
def cumulative(t, name):
    for dtype in FLOATS if name == "CumulativeLogsumexp" else TYPES:
        t.check(t.op(name, t.sample(dtype, 3, 4), np.int32(0)))
    x = t.input(t.uniform(0.5, 1.5, 2, 7, 3))
    for exclusive in (False, True):
        for reverse in (False, True):
            t.check([t.op(name, x, a, exclusive=exclusive, reverse=reverse) for a in (1, -1)])
    t.gradients(t.op(name, x, 1), [x], 1e-4)
    t.check([t.op(name, np.float32([-np.inf, -np.inf, 1, 2]), 0), t.op(name, t.normal(0, 2), 0)])
    t.error(t.op(name, t.normal(2), np.int32(1)))


@case
def ranges(t):
    for dtype in REALS + INDICES:
        for bounds in [(0, 5, 1), (3, 3, 2), (-4, 7, 3), (9, -2, -4), (0, 6, 2)]:
            t.check(t.op("Range", *map(dtype, bounds)))
    t.check(t.op("Range", *np.float32([0.5, 2, 0.2])))
    for bounds in [(0, 5, 0), (5, 0, 1), (0, 5, -1)]:
        t.error(t.op("Range", *np.int32(bounds)), match="Requires")
    for dtype in REALS:
        t.check([t.op("LinSpace", dtype(-1), dtype(2.2), np.int32(n)) for n in (1, 2, 9)])
    t.error(t.op("LinSpace", 0.0, 1.0, np.int32(0)))


@case(each=["Sum", "Prod", "Max", "Min"])
def unsorted_segment(t, kind):
    name = "UnsortedSegment" + kind
    for dtype in TYPES:
        t.check(t.op(name, t.sample(dtype, 5, 2), np.int64([3, 0, -1, 3, 1]), np.int32(5)))
    t.check(t.op(name, t.normal(2, 3, 4), t.integers(0, 3, 2, 3), np.int32(3)))
    t.check([t.op(name, t.normal(0, 2), np.int32([]), 2), t.op(name, t.normal(2), np.int32(1), 2)])
    x = t.input(t.normal(5, 2))
    t.gradients(t.op(name, x, [3, 0, -1, 3, 1], 4), [x])
    t.error(t.op(name, t.normal(2), np.int32([0, 7]), 3), match="= 7 is out of range [0, 3)")
    t.error(t.op(name, t.normal(2), np.int32([0, 1, 1]), 3))


@case(each=["Sum", "Mean", "Prod", "Max", "Min"])
def sorted_segment(t, kind):
    name = "Segment" + kind
    for dtype in REALS + INDICES + [np.float16]:
        t.check(t.op(name, t.sample(dtype, 6, 2), SORTED_IDS))
    t.check(t.op(name, t.normal(0, 2), np.int64([])))
    x = t.input(t.normal(6, 2))
    t.gradients(t.op(name, x, SORTED_IDS), [x])
    for ids in ([1, 0, 2], [-1, 0, 1], [0, 1]):
        t.error(t.op(name, t.normal(3), np.int32(ids)))


@case(each=["Sum", "Mean", "SqrtN"])
def sparse_segment(t, kind):
    name, rows = "SparseSegment" + kind, np.int32([4, 1, 1, 0, 4, 7])
    for dtype in FLOATS:
        t.check(t.op(name, t.normal(9, 2, dtype=dtype), rows, SORTED_IDS))
    x = t.input(t.normal(9, 2, 3))
    for sparse in (False, True):
        t.gradients(t.op(name, x, rows, SORTED_IDS, sparse_gradient=sparse), [x])
    t.gradients(t.op(name + "WithNumSegments", x, rows, SORTED_IDS, np.int32(8)), [x])
    t.check(t.op(name + "Grad", t.normal(6, 2), rows, SORTED_IDS, np.int32(9)))
    t.check(t.op(name + "GradV2", t.normal(6, 2), rows, SORTED_IDS, np.int32(9)))
    t.check(t.op(name, x, np.int32([]), np.int32([])))
    t.error(t.op(name, t.normal(3, 2), rows, SORTED_IDS))


@case
def bincount(t):
    values, size = t.integers(0, 7, 3, 4), np.int32(5)
    for dtype in REALS + INDICES:
        for weights in (t.sample(dtype, 3, 4), t.sample(dtype, 0)):
            flat = (values.ravel(), size, weights.ravel())
            t.check([t.op("Bincount", *flat), t.op("DenseBincount", *flat)])
            t.check(t.op("DenseBincount", values, size, weights))
            t.check(t.op("RaggedBincount", np.int64([0, 5, 5, 12]), *flat))
            t.check(t.op("SparseBincount", np.argwhere(values >= 0), flat[0], [3, 4], *flat[1:]))
    t.check(t.op("DenseBincount", values, size, np.float32([]), binary_output=True))
    t.error(t.op("Bincount", np.int32([-1]), size, np.float32([])), match="non-negative")


@case
def histograms(t):
    for dtype in REALS + INDICES:
        t.check(t.op("HistogramFixedWidth", t.sample(dtype, 8, 9), dtype([-1, 2]), np.int32(5)))
        for boundaries in ([], [0.0], [-3, -1, 0, 0, 0.5, 2]):
            t.check(t.op("Bucketize", t.sample(dtype, 8, 3), boundaries=boundaries))
    t.check(t.op("Bucketize", np.float32(SPECIAL), boundaries=[-1, 0, 1]))
    t.error(t.op("HistogramFixedWidth", t.normal(3), np.float32([1, 1]), 5))


@case
def top_k(t):
    for dtype in TYPES:
        t.check([t.op("TopKV2", t.sample(dtype, 2, 9), np.int32(k)) for k in (0, 1, 4)])
        t.check([t.op("NthElement", t.sample(dtype, 2, 9), 3, reverse=r) for r in (False, True)])
    x = t.input(t.normal(3, 2, 50))
    t.gradients(tf.nn.top_k(x, 5).values, [x])
    t.check([tf.sort(x, 0), tf.argsort(x), t.op("TopKV2", x, 2, index_type=tf.int64)])
    t.check(t.op("TopKV2", t.normal(0, 4), 2))
    t.error(t.op("TopKV2", t.normal(3), np.int32(4)), match="at least k columns")
    t.error(t.op("NthElement", t.normal(3), np.int32(3)))


@case
def in_top_k(t):
    scores = np.float32(t.integers(0, 4, 12, 5))
    scores[0, 1], scores[1, 2] = np.nan, np.inf
    targets = t.integers(-1, 6, 12)
    for k in (1, 3):
        t.check(
            [t.op("InTopK", scores, targets, k=k), t.op("InTopKV2", scores, targets, np.int32(k))]
        )
    t.error(t.op("InTopK", scores, targets[:3], k=1))


@case(each=["LowerBound", "UpperBound"])
def search_sorted(t, name):
    for dtype in REALS + INDICES:
        for n in (1, 8, 13):
            t.check(t.op(name, np.sort(t.sample(dtype, 3, n)), t.sample(dtype, 3, 20)))
    t.check(t.op(name, np.float32([[-1, 0, np.inf]]), np.float32([SPECIAL]), out_type=tf.int64))
    t.error(t.op(name, t.normal(2, 1), t.normal(3, 1)))
