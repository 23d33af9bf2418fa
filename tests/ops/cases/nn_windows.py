"""Convolution, pooling and morphology."""

import itertools

import numpy as np

from tests.ops.harness import FLOATS, case, tf

PADDINGS = ["SAME", "VALID"]
SUMS = 1e-4  # The tolerance for long sums in float32.


def check_convolution(t, name, x_shape, w_shape, dtype=np.float32, **attributes):
    x, w = t.input(t.normal(*x_shape, dtype=dtype)), t.input(t.normal(*w_shape, dtype=dtype) / 4)
    tolerance = SUMS if dtype == np.float32 else None
    return [x, w], t.gradients(t.op(name, x, w, **attributes), [x, w], tolerance)


def check_equivalent(t, reference, y, xs):
    """Checks `y`, which TensorFlow cannot run on a CPU, and its gradients against `reference`."""
    expected, actual = ([out] + tf.gradients(tf.sin(out), xs) for out in (reference, y))
    for left, right in zip(t.run(expected, tolerance=SUMS), t.on_target(actual)):
        np.testing.assert_allclose(left, right, rtol=SUMS, atol=SUMS)


def check_channels_first(t, build, x, *others):
    rank = len(x.shape)
    first, last = [0, rank - 1] + list(range(1, rank - 1)), [0] + list(range(2, rank)) + [1]
    inputs = [t.input(value) for value in (x,) + others]
    y = build(inputs, lambda entries: entries, "NHWC" if rank == 4 else "NDHWC")
    moved = build(
        [tf.transpose(inputs[0], first)] + inputs[1:],
        lambda entries: [entries[axis] for axis in first],
        "NCHW" if rank == 4 else "NCDHW",
    )
    check_equivalent(t, y, tf.transpose(moved, last), inputs)


@case
def conv2d(t):
    for padding, strides, size in itertools.product(
        PADDINGS, [(1, 1), (2, 3)], [(1, 1), (3, 2), (7, 6)]
    ):
        attributes = {"strides": [1, *strides, 1], "padding": padding}
        check_convolution(t, "Conv2D", (2, 7, 6, 3), size + (3, 4), **attributes)
    unit = {"strides": [1, 1, 1, 1], "padding": "SAME"}
    for dtype in FLOATS:
        check_convolution(t, "Conv2D", (1, 3, 3, 2), (2, 2, 2, 2), dtype, **unit)
    t.check(t.op("Conv2D", t.integers(-9, 9, 1, 4, 4, 2), t.integers(-9, 9, 2, 2, 2, 3), **unit))
    check_convolution(t, "Conv2D", (0, 4, 4, 2), (3, 3, 2, 2), **unit)
    inputs, gradients = check_convolution(t, "Conv2D", (2, 4, 4, 2), (3, 3, 2, 2), **unit)
    t.gradients(gradients, inputs, SUMS)
    for size in (1, 3):
        padding = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 4, 3, 0, 0, 0]}
        check_convolution(
            t, "Conv2D", (2, 5, 5, 2), (size, size, 2, 3), strides=[1, 2, 1, 1], **padding
        )


@case
def conv2d_mistakes(t):
    unit = {"strides": [1, 1, 1, 1], "padding": "VALID"}
    x, w = t.normal(1, 4, 4, 3), t.normal(2, 2, 3, 2)
    t.error(t.op("Conv2D", x, t.normal(2, 2, 2, 2), **unit), match="3 vs 2")
    t.error(t.op("Conv2D", x[0], w, **unit), match="4-dimensional")
    t.error(t.op("Conv2D", x, t.normal(7, 7, 3, 2), **unit), match="would be negative")
    dy = t.normal(1, 2, 2, 2)
    t.error(t.op("Conv2DBackpropInput", np.int32(x.shape), w, dy, **unit), match="out_backprop")


def dilated(w, rate):
    """The filter with zeros between its entries, which does the same without dilation."""
    rows, columns = w.get_shape().as_list()[:2]
    padded = tf.pad(w[:, None, :, None], [(0, 0), (0, rate - 1)] * 2 + [(0, 0)] * 2)
    spread = tf.reshape(padded, [rows * rate, columns * rate] + w.get_shape().as_list()[2:])
    return spread[: 1 - rate, : 1 - rate]


@case(each=["Conv2D", "DepthwiseConv2dNative"])
def dilated_convolution(t, name):
    x, w = t.input(t.normal(2, 8, 7, 2)), t.input(t.normal(3, 2, 2, 3))
    for padding in PADDINGS:
        attributes = {"strides": [1, 1, 1, 1], "padding": padding}
        plain = t.op(name, x, dilated(w, 2), **attributes)
        direct = t.op(name, x, w, dilations=[1, 2, 2, 1], **attributes)
        check_equivalent(t, plain, direct, [x, w])


@case
def grouped_convolution(t):
    x, w = t.input(t.normal(2, 5, 5, 6)), t.input(t.normal(3, 3, 2, 9))
    attributes = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    groups = zip(tf.split(x, 3, 3), tf.split(w, 3, 3))
    apart = tf.concat([t.op("Conv2D", *group, **attributes) for group in groups], 3)
    together = t.op("Conv2D", x, w, **attributes)
    check_equivalent(t, apart, together, [x, w])


@case
def other_convolutions(t):
    for padding, stride in itertools.product(PADDINGS, [1, 2]):
        planar = {"strides": [1, stride, stride, 1], "padding": padding}
        volumetric = {"strides": [1, stride, 1, stride, 1], "padding": padding}
        for multiplier in (1, 3):
            shapes = (2, 6, 5, 4), (3, 2, 4, multiplier)
            check_convolution(t, "DepthwiseConv2dNative", *shapes, **planar)
        check_convolution(t, "Conv3D", (2, 4, 5, 4, 2), (2, 3, 1, 2, 3), **volumetric)
        x, w = t.input(t.normal(2, 9, 3)), t.input(t.normal(4, 3, 2))
        t.gradients(tf.nn.conv1d(x, w, stride, padding), [x, w], SUMS)
    x, w = t.input(t.normal(2, 3, 3, 4)), t.input(t.normal(3, 3, 2, 4))
    for size, padding in [(6, "SAME"), (5, "SAME"), (7, "VALID"), (8, "VALID")]:
        y = tf.nn.conv2d_transpose(x, w, [2, size, size, 2], [1, 2, 2, 1], padding)
        t.gradients(y, [x, w], SUMS)
    t.check(t.op("Conv2DBackpropInput", [6, 6], w, x, strides=[1, 2, 2, 1], padding="SAME"), SUMS)
    t.gradients(tf.nn.atrous_conv2d(x, tf.transpose(w, [0, 1, 3, 2]), 2, "SAME"), [x, w], SUMS)
    for x_shape, w_shape, batch_dims in [
        ((2, 3, 4, 4, 2), (3, 1, 2, 4), 2),
        ((2, 4, 4, 2), (2, 2, 2, 3), 1),
    ]:
        attributes = {"strides": [1] * len(w_shape), "padding": "SAME", "batch_dims": batch_dims}
        t.check(t.op("Conv", t.normal(*x_shape), t.normal(*w_shape), **attributes), SUMS)


@case(each=["Input", "Filter"])
def gradients_that_take_tensors_for_sizes(t, which):
    x, w, dy = t.normal(2, 4, 4, 2), t.normal(2, 2, 2, 3), t.normal(2, 3, 3, 3)
    attributes = {"strides": [1] * 4, "padding": "VALID"}
    sized = (np.int32(x.shape), w) if which == "Input" else (x, np.int32(w.shape))
    expected = t.run(t.op("Conv2DBackprop" + which, *sized, dy, **attributes), tolerance=SUMS)
    actual = t.on_target(t.op("Conv2DBackprop%sV2" % which, x, w, dy, **attributes))
    np.testing.assert_allclose(expected, actual, rtol=SUMS, atol=SUMS)


@case(each=["Conv2D", "DepthwiseConv2dNative", "Conv3D"])
def channels_first_convolution(t, name):
    spatial = 3 if name == "Conv3D" else 2

    def build(inputs, order, layout):
        strides = order([1] + [2] * spatial + [1])
        return t.op(name, *inputs, strides=strides, padding="SAME", data_format=layout)

    check_channels_first(
        t, build, t.normal(2, *[5, 4, 3][:spatial], 3), t.normal(*[2] * spatial, 3, 2)
    )


@case(each=["MaxPool", "AvgPool", "MaxPool3D", "AvgPool3D"])
def pooling(t, name):
    spatial = 3 if "3D" in name else 2
    shape = (2,) + (7, 6, 4)[:spatial] + (3,)

    def window(entries):
        return [1] + list(entries[:spatial]) + [1]

    for padding, size, strides in itertools.product(
        PADDINGS, [(2, 2, 2), (3, 4, 1), (7, 6, 4)], [(1, 1, 1), (2, 2, 2), (3, 1, 2)]
    ):
        x = t.input(t.normal(*shape))
        y = t.op(name, x, ksize=window(size), strides=window(strides), padding=padding)
        first = t.gradients(y, [x])
        if name.startswith("Max"):
            t.gradients(tf.gradients(y * y, [x]) + first, [x])
    attributes = {"ksize": window([2] * 3), "strides": window([2] * 3), "padding": "SAME"}
    for dtype in FLOATS if spatial == 2 else []:
        t.check(t.op(name, t.normal(*shape, dtype=dtype), **attributes))
    t.check(t.op(name, t.normal(0, *shape[1:]), **attributes))
    t.error(t.op(name, t.normal(4, 4), **attributes), match="dimensional")

    def build(inputs, order, layout):
        size, strides = order(window([3, 2, 2])), order(window([2, 1, 2]))
        return t.op(name, *inputs, ksize=size, strides=strides, padding="SAME", data_format=layout)

    check_channels_first(t, build, t.normal(*shape))


@case
def max_pool_forms(t):
    size, strides = np.int32([1, 3, 2, 1]), np.int32([1, 2, 2, 1])
    x = t.input(t.normal(2, 5, 6, 4))
    y = t.op("MaxPoolV2", x, size, strides, padding="SAME")
    t.gradients(tf.gradients(y * y, [x]), [x])
    window = {"ksize": list(size), "strides": list(strides)}
    padding = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 1, 0, 1, 0, 0]}
    t.check(t.op("MaxPool", x, **window, **padding))
    t.check(t.op("MaxPool", x, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID"))
    t.check(t.op("MaxPool", t.integers(-9, 0, 1, 4, 4, 2), padding="SAME", **window))
    ties = t.input(t.integers(0, 2, 2, 5, 6, 4, dtype=np.float32))
    t.gradients(t.op("MaxPool", ties, padding="SAME", **window), [ties])
    pairs = []
    for include_batch, values in itertools.product([False, True], [x, ties]):
        attributes = dict(window, padding="SAME", include_batch_in_index=include_batch)
        y, argmax = t.op("MaxPoolWithArgmax", values, **attributes)
        t.check(argmax)
        t.gradients(y, [values])
        pairs.append([y, (values, values, argmax), attributes])
    t.flush()  # TensorFlow cannot run a graph that holds the next op on a CPU.
    for y, inputs, attributes in pairs:
        picked = t.op("MaxPoolGradGradWithArgmax", *inputs, **attributes)
        np.testing.assert_array_equal(*t.on_target([y, picked]))


@case(each=["FractionalMaxPool", "FractionalAvgPool"])
def fractional_pooling(t, name):
    x = t.input(t.normal(2, 11, 14, 2))
    for pseudo_random, overlapping in itertools.product([False, True], repeat=2):
        y, rows, columns = t.op(
            name,
            x,
            pooling_ratio=[1, 1.4, 2.6, 1],
            pseudo_random=pseudo_random,
            overlapping=overlapping,
            deterministic=True,
            seed=3,
            seed2=4,
        )
        t.check([rows, columns])
        t.gradients(y, [x])
    t.error(t.op(name, t.normal(1, 2, 2, 1), pooling_ratio=[1, 3, 1, 1]), match="pooling_ratio")


@case
def morphology(t):
    for padding, stride, rate in itertools.product(PADDINGS, [1, 2], [1, 2]):
        x, w = t.input(t.normal(2, 7, 6, 3)), t.input(t.normal(3, 2, 3))
        attributes = {"strides": [1, stride, 1, 1], "rates": [1, rate, rate, 1], "padding": padding}
        t.gradients(t.op("Dilation2D", x, w, **attributes), [x, w])
    t.check(
        t.op("Dilation2D", t.integers(0, 9, 1, 6, 6, 2), t.integers(0, 9, 2, 2, 2), **attributes)
    )
    t.error(
        t.op("Dilation2D", t.normal(1, 6, 6, 2), t.normal(2, 2, 3), **attributes), match="depth"
    )
