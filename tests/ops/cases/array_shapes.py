"""Ops that describe, make, join, reorder and pad tensors."""

import numpy as np

from tests.ops.harness import (
    ALL_CLIENTS,
    ALL_TYPES,
    INDICES,
    MOVED,
    NUMBERS,
    SPECIAL,
    case,
    ints,
    tf,
)


@case
def shape_queries(t):
    for shape in [(), (0,), (2, 0, 3), (4, 5)]:
        x = t.normal(*shape)
        t.check(t.op("Rank", x))
        for out_type in INDICES:
            t.check([t.op(name, x, out_type=out_type) for name in ("Shape", "Size")])
            t.check(t.op("ShapeN", [x, t.normal(7)], out_type=out_type))
    t.check(t.op("EnsureShape", t.normal(2, 3), shape=[None, 3]))
    t.error(t.op("EnsureShape", t.normal(2, 3), shape=[None, 4]), match="is not compatible")


@case
def reshaping(t):
    for dtype in ALL_TYPES:
        t.check(t.op("Reshape", t.sample(dtype, 2, 6), ints(3, -1, 2)))
    t.check(t.op("Reshape", t.normal(1, 1), ints()))
    t.check(t.op("Reshape", t.normal(0, 6), ints(-1, 3, dtype=np.int64)))
    t.check(t.op("Reshape", t.normal(0, 6), ints(0, -1, 2)))
    t.check(tf.reshape(tf.transpose(t.input(t.normal(2, 6))), [3, 4]))
    for axes in [[], [0], [-2, 0]]:
        t.check(t.op("Squeeze", t.normal(1, 3, 1, 2), squeeze_dims=axes))
    for axis in range(-3, 3):
        t.check(t.op("ExpandDims", t.normal(2, 3), np.int32(axis)))
    t.error(t.op("Reshape", t.normal(6), ints(4, 2)), match="6 values")
    t.error(t.op("Reshape", t.normal(6), ints(4, -1)), match="multiple of 4")
    t.error(t.op("Reshape", t.normal(6), ints(-1, -1)), match="Only one")
    t.error(t.op("Reshape", t.normal(6), ints(-2, -3)), match="negative")
    t.error(t.op("Squeeze", t.normal(2, 1), squeeze_dims=[0]), match="Can not squeeze")
    t.error(t.op("ExpandDims", t.normal(2), np.int32(2)))


@case
def bitcast(t):
    t.check(t.op("Bitcast", np.float32(SPECIAL), type=tf.int32))
    t.check(t.op("Bitcast", t.normal(2, 3), type=tf.uint8))
    t.check(t.op("Bitcast", t.sample(np.int16, 3, 4), type=tf.int64))
    t.check(tf.bitcast(tf.transpose(t.input(t.sample(np.uint8, 4, 3))), tf.int32))
    t.check(tf.bitcast(t.input(t.sample(np.uint8, 9))[1:5], tf.int32))
    t.error(t.op("Bitcast", t.sample(np.uint8, 3), type=tf.int32))


@case
def broadcasting(t):
    for dtype in MOVED:
        t.check(t.op("BroadcastTo", t.sample(dtype, 3, 1), ints(2, 3, 4)))
    t.check(t.op("BroadcastTo", t.normal(1), ints(0)))
    pairs = [((2, 1, 3), (4, 1)), ((), (2,)), ((1, 2), (1, 2)), ((1, 1), (1,)), ((0, 1), (1, 3))]
    for a, b in pairs:
        for name in ("BroadcastArgs", "BroadcastGradientArgs"):
            t.check(t.op(name, ints(*a), ints(*b)))
    t.error(t.op("BroadcastTo", t.normal(3), ints(2, 4)), match="Incompatible shapes")
    t.error(t.op("BroadcastGradientArgs", ints(2), ints(3)), match="Incompatible shapes")


@case
def filling(t):
    for dtype in ALL_TYPES:
        t.check(t.op("Fill", ints(2, 3), t.sample(dtype)))
        t.check(t.op("ZerosLike", t.sample(dtype, 2, 2)))
    for dtype in NUMBERS + [np.bool_]:
        t.check(t.op("OnesLike", t.sample(dtype, 3)))
    t.check([t.op("Fill", dims, np.float32(np.nan)) for dims in (ints(), ints(0, 2))])
    t.check(t.op("Empty", ints(2, 3), dtype=tf.float32, init=True))
    t.check(t.op("DeepCopy", t.normal(3)))
    t.error(t.op("Fill", ints(2, -1), np.float32(1)), match="negative")
    t.error(t.op("Fill", ints(2), t.normal(2)), match="scalar")


@case
def one_hot(t):
    for dtype in MOVED:
        t.check(t.op("OneHot", ints(0, 2, -1, 7), np.int32(3), t.sample(dtype), t.sample(dtype)))
    for axis in (-1, 0, 1, 2):
        for index_type in [np.uint8] + INDICES:
            indices = t.integers(0, 5, 2, 3, dtype=index_type)
            t.check(t.op("OneHot", indices, 4, 2.0, -1.0, axis=axis))
    t.check([t.op("OneHot", np.int32(1), np.int32(depth), 1.0, 0.0) for depth in (0, 3)])
    t.error(t.op("OneHot", ints(1), np.int32(-1), 1.0, 0.0), match="depth")


@case
def joining(t):
    for dtype in ALL_TYPES:
        parts = [t.sample(dtype, 2, size, 3) for size in (1, 0, 4)]
        t.check(t.op("ConcatV2", parts, np.int32(-2)))
    for dtype in MOVED:
        for axis in (0, 1, -1):
            t.check(t.op("Pack", [t.sample(dtype, 2, 3) for _ in range(3)], axis=axis))
    t.check(t.op("Concat", np.int32(0), [t.normal(2, 3), t.normal(1, 3)]))
    t.check(t.op("Pack", [t.normal(), t.normal()]))
    t.check(t.op("ConcatOffset", np.int32(-1), [ints(2, 3), ints(2, 5), ints(2, 1)]))
    t.check(tf.parallel_stack([t.input(t.normal(2)), t.input(t.normal(2))]))
    xs = [t.input(t.normal(2, size)) for size in (1, 3)]
    t.gradients(tf.concat(xs, 1), xs)
    t.error(t.op("ConcatV2", [t.normal(2, 3), t.normal(3, 3)], 1), match="should match")
    t.error(t.op("ConcatV2", [t.normal(2, 3), t.normal(3)], 0), match="Ranks")
    t.error(t.op("Pack", [t.normal(2), t.normal(3)]), match="must match")


@case
def splitting(t):
    for dtype in MOVED:
        x = t.sample(dtype, 2, 6)
        t.check(t.op("Split", np.int32(-1), x, num_split=3))
        t.check(t.op("SplitV", x, ints(1, -1, 0, 2, dtype=np.int64), np.int32(1), num_split=4))
        t.check([t.op("Unpack", x, num=2), t.op("Unpack", x, num=6, axis=-1)])
    t.check(t.op("Split", 0, t.normal(0, 2), num_split=2))
    t.error(t.op("Split", 0, t.normal(5), num_split=2), match="evenly divide")
    t.error(t.op("SplitV", t.normal(5), ints(2, 2), 0, num_split=2), match="Determined shape")
    t.error(t.op("Unpack", t.normal(5), num=2), match="must equal 2")


@case
def tile(t):
    for dtype in MOVED:
        t.check(t.op("Tile", t.sample(dtype, 2, 1, 3), ints(2, 3, 1)))
    t.check([t.op("Tile", t.normal(2, 3), ints(0, 2)), t.op("Tile", t.normal(), ints())])
    x = t.input(t.normal(2, 3))
    t.gradients(tf.tile(x, [3, 2]), [x])
    t.error(t.op("Tile", t.normal(2), ints(-1)), match="multiples[0]")
    t.error(t.op("Tile", t.normal(2), ints(1, 1)), match="length 1")


@case
def transposing(t):
    for dtype in ALL_TYPES:
        t.check(t.op("Transpose", t.sample(dtype, 2, 3, 4), ints(2, 0, 1)))
    t.check(t.op("ConjugateTranspose", t.normal(2, 0, 3), ints(2, 1, 0)))
    for dtype in INDICES:
        t.check(t.op("InvertPermutation", t.rng.permutation(9).astype(dtype)))
    t.check(t.op("InvertPermutation", ints()))
    t.error(t.op("Transpose", t.normal(2, 3), ints(0, 0)), match="permutation")
    t.error(t.op("InvertPermutation", ints(0, 2)), match="2 is not between 0 and 2")
    t.error(t.op("InvertPermutation", ints(1, 1)), match="not a permutation")


@case
def reversing(t):
    for dtype in MOVED:
        x = t.sample(dtype, 3, 4, 2)
        t.check(t.op("ReverseV2", x, ints(-1, 0)))
        t.check(t.op("Reverse", x, np.array([False, True, True])))
        t.check(t.op("Roll", x, ints(5, -1, 2), ints(0, -2, 0)))
    t.check([t.op("ReverseV2", t.normal(0, 2), ints(0)), t.op("Roll", t.normal(0), 1, 0)])
    t.error(t.op("Roll", t.normal(2), 1, 1), match="axis 1 is out of range")
    for batch, time in [(0, 1), (1, 0), (2, 0), (0, 2)]:
        x = t.input(t.normal(3, 3, 3, 2))
        t.gradients(tf.reverse_sequence(x, t.input(ints(0, 3, 2)), time, batch), [x])
    t.error(t.op("ReverseV2", t.normal(2), ints(0, -1)), match="more than once")
    t.error(t.op("ReverseSequence", t.normal(1, 2), ints(3), seq_dim=1), match="seq_lens(0)")


@case
def padding(t):
    margins = np.int32([[1, 2], [0, 0], [2, 0]])
    for dtype in MOVED:
        t.check(t.op("Pad", t.sample(dtype, 2, 1, 3), margins))
        t.check(t.op("PadV2", t.sample(dtype, 2, 1, 3), margins.astype(np.int64), t.sample(dtype)))
    t.check(t.op("Pad", t.normal(0, 1, 3), margins))
    t.check(t.op("Pad", t.normal(), np.zeros([0, 2], np.int32)))
    t.error(t.op("Pad", t.normal(2), np.int32([[-1, 0]])), match="non-negative")
    t.error(t.op("Pad", t.normal(2), margins), match="paddings must be a matrix")


@case(each=["REFLECT", "SYMMETRIC"], clients=ALL_CLIENTS)
def mirror_padding(t, mode):
    x = t.input(t.normal(3, 1, 4))
    t.gradients(tf.pad(x, [[2, 1], [0, 0], [0, 3]], mode), [x])
    t.check(t.op("MirrorPad", t.sample(np.int32, 3), np.int32([[2, 2]]), mode=mode))
    t.error(t.op("MirrorPad", t.normal(3), np.int32([[4, 0]]), mode=mode), match="paddings")
