"""Diagonals, image blocks, ragged tensors and fake quantization."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, SPECIAL, case, tf

BANDS = [0, 1, -2, (-1, 1), (1, 3), (-2, -1), (-2, 3)]
ALIGNMENTS = ["LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"]


@case(clients=ALL_CLIENTS)
def main_diagonal(t):
    for dtype in (np.float32, np.float64, np.int32):
        t.check([t.op("Diag", t.sample(dtype, *shape)) for shape in [(3,), (2, 3)]])
        t.check(t.op("DiagPart", t.sample(dtype, 2, 3, 2, 3)))
        t.check(t.op("MatrixDiag", t.sample(dtype, 2, 3)))
        for shape in [(2, 3, 3), (2, 3, 4), (2, 4, 3)]:
            x = t.sample(dtype, *shape)
            t.check([t.op("MatrixDiagPart", x), t.op("MatrixSetDiag", x, t.sample(dtype, 2, 3))])
    t.check([t.op("MatrixDiag", np.float32(SPECIAL)), t.op("MatrixDiag", t.normal(0, 2))])
    t.error(t.op("MatrixDiagPart", t.normal(3)), match="at least 2-dim")
    t.error(t.op("MatrixSetDiag", t.normal(3, 3), t.normal(2)), match="must have shape [3]")


@case(each=[None] + ALIGNMENTS)
def diagonal_bands(t, align):
    version, attributes = ("V3", {"align": align}) if align else ("V2", {})
    for band in BANDS:
        x, k, fill = t.normal(2, 3, 4), np.int32(band), np.float32(9)
        packed = t.op("MatrixDiagPart" + version, x, k, fill, **attributes)
        t.check([packed, t.op("MatrixSetDiag" + version, -x, packed, k, **attributes)])
        for size in [(3, 4), (-1, -1), (3, -1)]:
            t.check(t.op("MatrixDiag" + version, packed, k, *size, fill, **attributes))
    t.error(t.op("MatrixDiagPart" + version, x, np.int32(4), fill), match="out of bound")


@case
def band_part(t):
    for lower, upper in [(0, -1), (-1, 0), (1, 2), (0, 0), (-1, -1)]:
        for dtype in (np.float32, np.bool_):
            x = t.sample(dtype, 2, 3, 4)
            t.check(t.op("MatrixBandPart", x, np.int64(lower), np.int64(upper)))
    t.check(t.op("MatrixBandPart", np.full([2, 2], np.nan), 0, 0))


@case
def space_and_depth(t):
    x = t.input(t.normal(2, 4, 6, 8))
    for name in ("SpaceToDepth", "DepthToSpace"):
        y = t.op(name, x, block_size=2)
        t.gradients(y, [x])
        t.check(t.op(name, t.sample(np.uint8, 0, 3, 3, 9), block_size=3))
        t.error(t.op(name, t.normal(1, 3, 3, 3), block_size=2), match="divisible")


@case(each=["SpaceToDepth", "DepthToSpace"])
def space_and_depth_in_planes(t, name):
    x = t.normal(2, 4, 6, 8)
    expected = t.run(t.op(name, x, block_size=2)).transpose(0, 3, 1, 2)
    # TensorFlow has no CPU kernel for NCHW.
    planar = t.op(name, x.transpose(0, 3, 1, 2), block_size=2, data_format="NCHW")
    np.testing.assert_array_equal(t.on_target(planar), expected)


@case
def space_and_batch(t):
    x, margins = t.input(t.normal(2, 3, 4, 2)), t.input(np.int32([[1, 0], [0, 2]]))
    t.gradients(t.op("SpaceToBatch", x, margins, block_size=2), [x])
    t.gradients(t.op("SpaceToBatchND", x, t.input(np.int32([2, 3])), margins), [x])
    t.check(t.op("SpaceToBatchND", t.sample(np.int64, 1, 6), [3], [[0, 0]]))
    t.check(t.op("BatchToSpace", t.normal(8, 2, 3, 1), margins, block_size=2))
    t.check(t.op("BatchToSpaceND", t.normal(6, 2, 1, 2, 2), [1, 3, 2], [[0, 1], [1, 1], [0, 0]]))
    t.error(t.op("SpaceToBatchND", x, [3, 3], margins), match="not divisible")
    t.error(t.op("BatchToSpaceND", t.normal(2, 3, 4), [2, 2], margins), match="not divisible")


@case(each=["SAME", "VALID"])
def patches(t, padding):
    for strides, rates in [((1, 1), (1, 1)), ((2, 3), (1, 1)), ((1, 2), (3, 2))]:
        window = {"strides": [1, *strides, 1], "rates": [1, *rates, 1], "padding": padding}
        t.check(t.op("ExtractImagePatches", t.normal(2, 6, 7, 2), ksizes=[1, 2, 3, 1], **window))
    window = {"ksizes": [1, 2, 1, 3, 1], "strides": [1, 1, 2, 2, 1], "padding": padding}
    t.check(t.op("ExtractVolumePatches", t.sample(np.int32, 1, 3, 4, 5, 2), **window))


def ragged(t, values, *nested_splits):
    splits = [t.input(part, np.int64) for part in nested_splits]
    return tf.RaggedTensor.from_nested_row_splits(t.input(values), splits, validate=False)


def parts(tensor):
    return [tensor.flat_values, *tensor.nested_row_splits]


@case
def ragged_range(t):
    t.check(t.op("RaggedRange", np.int32([0, 5, 8]), np.int32([3, 3, -1]), np.int32([2, 1, -4])))
    t.check(t.op("RaggedRange", np.float32(0.5), np.float32([2, 0, 1]), 0.5, Tsplits=tf.int32))
    t.check(t.op("RaggedRange", 0, np.int32([]), 1))
    t.error(t.op("RaggedRange", 0, np.int32([2]), np.int32(0)), match="delta != 0")


@case(each=[np.float32, object])
def ragged_tensors(t, dtype):
    flat = ragged(t, t.sample(dtype, 6), [0, 2, 2, 5, 6])
    nested = ragged(t, t.sample(dtype, 6, 2), [0, 0, 3, 4], [0, 1, 1, 4, 6])
    by_row = tf.RaggedTensor.from_value_rowids(flat.values, t.input([0, 0, 2, 2, 2, 3]), 5)
    for x in (flat, nested, by_row):
        t.check([x.to_tensor(), x.to_sparse()])
        t.check([parts(tf.gather(x, t.input(rows))) for rows in ([2, 0, 2], [[1, 0], [1, 2]])])
    t.check(flat.to_tensor(t.input(t.sample(dtype)), shape=[6, 2]))
    t.check(nested.to_tensor(t.input(t.sample(dtype)), shape=t.input([2, -1, 4, 2])))
    t.check(parts(tf.concat([flat, flat], axis=1)) + parts(flat[:, 1:]))
    t.error(parts(tf.gather(flat, t.input([4]))), match="4 is not in [0, 4)")


@case(each=[8, 4])
def fake_quantization(t, bits):
    grid = {"num_bits": bits, "narrow_range": bits == 4}
    x = t.input(t.normal(5, 3))
    t.gradients(t.op("FakeQuantWithMinMaxArgs", x, min=-0.7, max=1.0, **grid), [x])
    for name, low, high in [
        ("FakeQuantWithMinMaxVars", -0.7, 1.0),
        ("FakeQuantWithMinMaxVars", 0, 0),
        ("FakeQuantWithMinMaxVarsPerChannel", [-1.1, 0.2, -2.0], [0.4, 1.0, -0.5]),
    ]:
        inputs = [x, t.input(low, np.float32), t.input(high, np.float32)]
        t.gradients(t.op(name, *inputs, **grid), inputs)


@case
def quantizing_and_back(t):
    x, low, high = 3 * t.normal(4, 5), np.float32(-2), np.float32(4)
    for given in False, True:
        for more in {}, {"signed_input": False}, {"narrow_range": True}, {"round_mode": "HALF_UP"}:
            t.check(t.op("QuantizeAndDequantizeV2", x, low, high, range_given=given, **more))
        t.check(t.op("QuantizeAndDequantizeV3", x, low, high, 4, range_given=given))
    ends = t.uniform(1, 3, 5)
    t.check(t.op("QuantizeAndDequantizeV3", x, -ends, ends, 8, range_given=True, axis=1))
    t.error(t.op("QuantizeAndDequantizeV2", x, high, low, range_given=True))


@case(clients=["1.14"])
def comparisons_as_bits(t):
    t.check(t.op("CompareAndBitpack", t.normal(3, 16), np.float32(0.2)))
    t.check(t.op("CompareAndBitpack", t.normal(8) > 0, np.array(False)))
    t.error(t.op("CompareAndBitpack", t.normal(3, 7), np.float32(0)), match="divisible by 8")


@case(each=["MIN_COMBINED", "MIN_FIRST", "SCALED"])
def quantized_types(t, mode):
    x = t.input(2 * t.normal(4, 5))
    ranges = [(np.float32(-2.1), np.float32(3.3), -1), (np.float32(1), np.float32(2.5), -1)]
    if mode != "MIN_FIRST":
        ranges.append((-t.uniform(1, 3, 4), t.uniform(1, 3, 4), 0))
    for dtype in tf.qint8, tf.quint8, tf.qint16, tf.quint16:
        for low, high, axis in ranges:
            small = t.op("QuantizeV2", x, low, high, T=dtype, mode=mode, axis=axis)
            t.check([small, t.op("Dequantize", *small, mode=mode, axis=axis)])
    t.error(t.op("QuantizeV2", x, np.float32(2), np.float32(1), T=tf.qint8, mode=mode))


@case
def quantized_products(t):
    def quantized(*shape):
        ends = np.float32(-2.2), np.float32(3)
        return t.op("QuantizeV2", t.normal(*shape), *ends, T=tf.quint8, mode="MIN_FIRST")

    for name, a, b, more in [
        ("QuantizedMatMul", quantized(5, 3), quantized(5, 4), {"transpose_a": True}),
        (
            "QuantizedConv2D",
            quantized(2, 5, 6, 3),
            quantized(3, 2, 3, 4),
            {"strides": [1, 2, 2, 1], "padding": "SAME"},
        ),
    ]:
        t.check(t.op(name, a[0], b[0], *a[1:], *b[1:], **more))
