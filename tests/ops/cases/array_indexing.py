"""Ops that read and write slices of tensors and variables by position."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, ALL_TYPES, INDICES, MOVED, SPECIAL, case, ints, tf

SUMMED = [np.float16, np.float32, np.float64, np.int32, np.int64]

S = np.s_
SUBSCRIPTS = [
    S[1],
    S[-1, :, 2],
    S[1:, ::2],
    S[::-1, 3:0:-2],
    S[..., -2],
    S[None, 1, ..., None, 1:3],
    S[:, None, -100:100],
    S[:, 2:1],
    S[:, -2:-100:-1, ::7],
    S[0, 1, 2],
    S[...],
]


def fed_bounds(t, subscript):
    """The subscript with every index and bound as a run-time value."""

    def fed(part):
        if isinstance(part, slice):
            return slice(fed(part.start), fed(part.stop), part.step)
        return t.input(part, np.int32) if isinstance(part, int) else part

    return tuple(map(fed, subscript if isinstance(subscript, tuple) else (subscript,)))


@case(each=["constant", "fed"], clients=ALL_CLIENTS)
def strided_slice(t, bounds):
    x = t.input(t.normal(3, 4, 5))
    for subscript in SUBSCRIPTS:
        t.gradients(x[fed_bounds(t, subscript) if bounds == "fed" else subscript], [x])


@case
def strided_slice_types_and_errors(t):
    for dtype in ALL_TYPES:
        x = t.input(t.sample(dtype, 3, 4))
        t.check([x[::-1, 1], x[:, t.input(np.int32(2))]])
    x = t.normal(3, 4)
    t.check(t.op("StridedSlice", t.normal(0, 2), ints(0), ints(5), ints(1)))
    t.check(t.op("StridedSlice", x, *[ints(n, dtype=np.int64) for n in (2**40, -(2**40), -1)]))
    t.error(t.input(x)[t.input(np.int32(-4))], match="slice index -4 of dimension 0 out of bounds")
    t.error(t.input(x, static=False)[1, 4], match="slice index 4 of dimension 1 out of bounds")
    t.error(t.input(x, static=False)[1, 1, 1], match="Index out of range")
    t.error(t.op("StridedSlice", x, ints(0), ints(1), ints(0)), match="non-zero")


@case(each=[False, True])
def strided_slice_assign(t, resource):
    value = t.normal(3, 4, 5)
    variable = tf.Variable(value, use_resource=resource)
    t.initialize()
    for subscript in SUBSCRIPTS:
        for index in (subscript, fed_bounds(t, subscript)):
            t.run(variable[index].assign(t.input(t.normal(*value[subscript].shape))))


@case
def tensor_strided_slice_update(t):
    name = "TensorStridedSliceUpdate"
    t.check(t.op(name, t.normal(5, 2), ints(4), ints(0), ints(-2), t.normal(2, 2)))
    t.check(t.op(name, t.normal(5, 2), [1], [4], [1], t.normal(2)))
    t.error(t.op(name, t.normal(5, 2), [1], [4], [1], t.normal(3)), match="does not match")


@case
def plain_slice(t):
    for dtype in MOVED:
        x = t.sample(dtype, 3, 4, 2)
        t.check(t.op("Slice", x, [1, 1, 0], [2, -1, 1]))
        t.check(t.op("Slice", x, ints(1, 2, 0), ints(2, 2, 2)))
        t.check(t.op("Slice", x, ints(3, 2, 1), ints(0, -1, -1)))
    t.check(t.op("Slice", t.normal(), ints(), ints()))
    x = t.input(t.normal(4, 3))
    t.gradients(tf.slice(x, [t.input(np.int32(2)), 0], [1, -1]), [x])
    t.error(t.op("Slice", t.normal(3), ints(4), [1]), match="Expected begin[0] in [0, 3]")
    t.error(t.op("Slice", t.normal(3), ints(2), [2]), match="Expected size[0] in [0, 1]")


@case(clients=ALL_CLIENTS, v2=False)
def slices_in_a_loop(t):
    x = t.input(t.normal(2, 5, 3))

    def body(i, total):
        row = tf.reshape(tf.slice(x, [0, i, 0], [-1, 1, -1]), [2, 3])
        window = tf.reduce_sum(x[:, i : i + 2, 1:])
        return i + 1, tf.tanh(total + x[:, i, :] * row + window * x[1, -1 - i])

    _, y = tf.while_loop(lambda i, _: i < 4, body, [0, tf.zeros([2, 3])])
    t.gradients(y, [x], tolerance=1e-4)


@case
def gather(t):
    for dtype in ALL_TYPES:
        t.check(t.op("Gather", t.sample(dtype, 4, 2), t.integers(0, 4, 2, 3)))
    x = t.normal(2, 3, 4, 2)
    for index_type in INDICES:
        for axis in (0, 2, -1):
            for shape in [(), (0,), (3, 2)]:
                indices = t.integers(0, 2, *shape, dtype=index_type)
                t.check(t.op("GatherV2", x, indices, np.int32(axis)))
    for batch_dims, axis in [(1, 1), (1, 2), (2, 2), (2, 3), (-1, 2)]:
        t.check(t.op("GatherV2", x, t.integers(0, 2, 2, 3, 5), axis, batch_dims=batch_dims))
    fed = t.input(x)
    t.gradients(tf.gather(fed, t.input(ints(2, 0, 2)), axis=1), [fed])
    t.error(t.op("GatherV2", x, np.int32([[0, 1], [3, 0]]), 1), match="[1,0] = 3 is not in [0, 3)")
    t.error(t.op("Gather", x, ints(-1)), match="indices[0] = -1 is not in [0, 2)")
    t.error(t.op("Gather", t.normal(), ints(0)), match="at least 1 dimensional")


@case
def gather_nd(t):
    for dtype in MOVED:
        for shape in [(3,), (4, 1), (2, 2, 2), (0, 2), (2, 0)]:
            t.check(t.op("GatherNd", t.sample(dtype, 2, 3, 4), t.integers(0, 2, *shape)))
    x, wrong = t.input(t.normal(2, 3)), np.int64([[0, 1], [0, 3]])
    t.gradients(tf.gather_nd(x, t.input(np.int32([[1, 2], [0, 0], [1, 2]]))), [x])
    t.check(t.op("GatherNd", x, wrong, bad_indices_policy="IGNORE"))
    t.error(t.op("GatherNd", x, wrong), match="3] does not index into param shape [2,3]")
    t.error(t.op("GatherNd", x, ints(0, 0, 0)), match="innermost")


@case
def resource_gather(t):
    variable = tf.Variable(t.normal(3, 4, 2), use_resource=True)
    t.initialize()
    for batch_dims in (0, 1):
        indices = t.integers(0, 3, 3, 2)
        t.check(
            t.op(
                "ResourceGather", variable.handle, indices, dtype=tf.float32, batch_dims=batch_dims
            )
        )
    t.check(t.op("ResourceGatherNd", variable.handle, t.integers(0, 3, 5, 2), dtype=tf.float32))


def scatter_into_variables(t, name, cases, complaint):
    """Runs both forms of the op for each (indices, shape of the updates), then with a bad index."""
    for prefix in ("", "Resource"):
        variables = [tf.Variable(t.sample(d, 4, 3) * 50, use_resource=bool(prefix)) for d in SUMMED]
        targets = [v.handle if prefix else v for v in variables]
        t.initialize()

        def updates(indices, shape, name=prefix + name, targets=targets):
            return [
                t.op(name, target, indices, t.integers(1, 4, *shape, dtype=dtype))
                for target, dtype in zip(targets, SUMMED)
            ]

        for indices, shape in cases:
            t.run(updates(indices, shape))
            before = t.run(variables)
        indices, shape = cases[0]
        t.error(updates(indices + 1, shape)[1], match=complaint)
        np.testing.assert_allclose(t.on_target(variables[1]), before[1], rtol=1e-5)
        t.error(updates(indices, (7, 7))[1], match="updates.shape")


@case(each=["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"])
def scatter(t, rule):
    cases = [(ints(0, 3, 0), (3, 3)), (np.int64([[1], [2]]), (2, 1, 3)), (ints(2, 1), ())]
    cases += [(ints(), (0, 3)), (np.int32(1), (3,))]
    scatter_into_variables(t, "Scatter" + rule, cases, "4 is not in [0, 4)")


@case(each=["Update", "Add", "Sub", "Min", "Max"])
def scatter_by_coordinates(t, rule):
    cases = [(np.int32([[0], [3], [0]]), (3, 3)), (np.int64([[[1, 2], [3, 0]]]), (1, 2))]
    scatter_into_variables(t, "ScatterNd" + rule, cases, "[4] does not index into shape [4,3]")
    for dtype in SUMMED + (MOVED if rule == "Update" else []):
        for indices, shape in cases + [(np.zeros([0, 2], np.int32), (0,))]:
            base, updates = t.sample(dtype, 4, 3), t.sample(dtype, *shape)
            t.check(t.op("TensorScatter" + rule, base, indices, updates))


@case
def scatter_into_tensors(t):
    indices = np.int32([[1, 0], [0, 2], [1, 0]])
    for dtype in SUMMED + [np.bool_, np.uint8]:
        t.check(t.op("ScatterNd", indices, t.sample(dtype, 3, 2), ints(2, 3, 2)))
    t.check(t.op("ScatterNdNonAliasingAdd", t.normal(2, 3), indices, t.normal(3)))
    for name in ("InplaceUpdate", "InplaceAdd", "InplaceSub"):
        t.check(t.op(name, t.op("DeepCopy", t.normal(4, 2)), ints(-1, 1), t.normal(2, 2)))
    t.error(
        t.op("ScatterNd", indices, t.normal(3), ints(2, 2)),
        match="2] does not index into shape [2,2]",
    )


@case
def partition_and_stitch(t):
    for dtype in MOVED:
        owners = np.int32([[2, 0, 0], [3, 2, 0]])
        t.check(t.op("DynamicPartition", t.sample(dtype, 2, 3, 2), owners, num_partitions=4))
        indices = [np.int32(4), np.int32([[0, 2], [1, 3]]), ints(), ints(2)]
        data = [t.sample(dtype, *(part.shape + (2,))) for part in indices]
        t.check(t.op("DynamicStitch", indices, data))
    t.check(t.op("ParallelDynamicStitch", [ints(1), ints(0, 2)], [t.normal(1), t.normal(2)]))
    t.check(t.op("DynamicStitch", [ints()], [t.normal(0, 2)]))
    t.check(t.op("DynamicPartition", t.normal(0, 2), ints(), num_partitions=2))
    x = t.input(t.normal(4, 2))
    t.gradients(tf.dynamic_partition(x, t.input(ints(1, 0, 1, 1)), 2), [x])
    t.error(t.op("DynamicPartition", x, ints(0, 2, 0, 0), num_partitions=2), match="[1] = 2")
    t.error(t.op("DynamicStitch", [ints(0, 1)], [t.normal(3)]), match="does not start with")


@case
def positions(t):
    for dtype in (np.bool_, np.float32, np.int64):
        for shape in [(0, 2), (7,), (2, 3, 4)]:
            t.check(t.op("Where", t.integers(0, 2, *shape, dtype=dtype)))
    t.check([t.op("Where", np.float32(SPECIAL)), t.op("Where", np.zeros([2, 2], bool))])
    t.check([t.op("UnravelIndex", at, ints(2, 3, 4)) for at in (np.int32(17), ints(0, 23, 5))])
    t.error(t.op("UnravelIndex", ints(6), ints(2, 3)), match="6 is not in [0, 6)")


@case
def distinct_values(t):
    for dtype in MOVED:
        x = t.sample(dtype, 4)[t.integers(0, 4, 12)]
        t.check([t.op("Unique", x), t.op("UniqueWithCounts", x, out_idx=tf.int64)])
        if dtype != np.bool_:
            t.check(t.op("ListDiff", x, x[:2]))
    t.check([t.op("Unique", ints()), t.op("Unique", np.float32(SPECIAL * 2))])
    for name in ("UniqueV2", "UniqueWithCountsV2"):
        t.check([t.op(name, t.integers(0, 2, 6, 2, 1), ints(axis)) for axis in (0, 1, -1)])
        t.check(t.op(name, ints(3, 1, 3), ints()))
    t.error(t.op("Unique", t.normal(2, 2)), match="1D vector")
