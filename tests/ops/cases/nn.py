"""Activations, biases, losses and normalization."""

import itertools

import numpy as np
from tensorflow.python.framework import test_util

from tests.ops.harness import FLOATS, INDICES, OLD_CLIENTS, REALS, SIGNED, case, tf

EXTREME = np.array([0, -0.0, 6, -6, 40, -40, 200, -200, 1e-6, np.inf, -np.inf, np.nan], np.float32)


@case(each=["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign"])
def activation(t, name):
    for dtype in FLOATS:
        x = t.input(t.uniform(-8, 8, 3, 5, dtype=dtype))
        t.gradients(t.op(name, x), [x])
    for value in (EXTREME, t.normal(), t.normal(0, 2)):
        t.check(t.op(name, value))
    x = t.input(np.append(t.normal(6), EXTREME[:8]))
    first = t.gradients(t.op(name, x), [x])
    if name != "Softsign":
        t.gradients(first, [x])
    t.error(t.op(name + "Grad", t.normal(2), t.normal(3)))


@case
def rectifiers(t):
    for dtype, name in itertools.product(SIGNED, ["Relu", "Relu6"]):
        t.check(t.op(name, t.sample(dtype, 9)))
    for alpha in (-1.0, 0.0, 3.0):
        x = t.input(t.normal(7))
        t.gradients(t.op("LeakyRelu", x, alpha=alpha), [x])


@case
def bias(t):
    for shape, layout in itertools.product(
        [(2, 3, 3), (2, 3, 4, 3), (0, 3, 2, 3), (2, 3, 1, 2, 3)], ["NHWC", "NCHW"]
    ):
        x, b = t.input(t.normal(*shape)), t.input(t.normal(3))
        t.gradients(t.op("BiasAdd", x, b, data_format=layout), [x, b])
    for dtype in FLOATS + INDICES:
        t.check(t.op("BiasAddV1", t.sample(dtype, 2, 3), t.sample(dtype, 3)))
        t.check(t.op("BiasAddGrad", t.sample(dtype, 4, 3)))
    t.error(t.op("BiasAdd", t.normal(2, 3), t.normal(2)), match="as many biases")
    t.error(t.op("BiasAdd", t.normal(3), t.normal(3)), match="at least 2D")


@case
def data_formats(t):
    for source, target in [("NHWC", "NCHW"), ("NCHW", "HWNC"), ("NDHWC", "NCDHW")]:
        formats = {"src_format": source, "dst_format": target}
        rank = len(source)
        t.check(t.op("DataFormatDimMap", np.arange(-rank, rank), **formats))
        for shape in [(rank,), (rank, 2), (rank - 2,)]:
            t.check(t.op("DataFormatVecPermute", t.integers(0, 99, *shape), **formats))
    t.error(t.op("DataFormatVecPermute", t.integers(0, 9, 3)))


@case(each=["Softmax", "LogSoftmax"])
def softmax(t, name):
    for dtype in FLOATS:
        t.check(t.op(name, t.normal(3, 7, dtype=dtype)))
    for shape in [(5,), (2, 3, 4), (0, 3), (3, 0), (2, 1), (2, 3000)]:
        t.check(t.op(name, t.normal(*shape) * 30))
    t.check(t.op(name, np.array([[0, -np.inf], [1e30, -1e30], [np.nan, 1]], np.float32)))
    x = t.input(t.normal(3, 4))
    t.gradients(t.gradients(t.op(name, x), [x]), [x])
    t.error(t.op(name, t.normal()))


@case
def cross_entropy(t):
    name = "SoftmaxCrossEntropyWithLogits"
    for dtype in FLOATS:
        t.check(t.op(name, t.normal(4, 5, dtype=dtype), t.uniform(0, 0.4, 4, 5, dtype=dtype)))
    for logits, labels in [((4, 5), (1, 5)), ((1, 5), (4, 1)), ((0, 5), (0, 5))]:
        t.check(t.op(name, t.normal(*logits) * 50, t.uniform(0, 1, *labels)))
    x, labels = t.input(t.normal(3, 4)), t.input(t.uniform(0, 1, 3, 4))
    t.gradients(t.gradients(t.op(name, x, labels)[0], [x, labels]), [x])
    t.error(t.op(name, t.normal(4, 5), t.normal(4, 3)), match="must be broadcastable")


@case
def sparse_cross_entropy(t):
    name = "SparseSoftmaxCrossEntropyWithLogits"
    for dtype, index in itertools.product(FLOATS, INDICES):
        t.check(t.op(name, t.normal(6, 5, dtype=dtype), t.integers(0, 5, 6, dtype=index)))
    t.check(t.op(name, t.normal(0, 5), t.integers(0, 5, 0)))
    t.check(t.op(name, np.array([[0, -np.inf], [500, -500]], np.float32), np.array([0, 1])))
    x = t.input(t.normal(3, 4))
    t.gradients(t.op(name, x, t.input([3, 0, 1]))[0], [x])
    for label in (-1, 5):
        t.error(t.op(name, t.normal(2, 5), np.array([1, label])), match="value of %d" % label)
    t.error(t.op(name, t.normal(2, 5), np.array([1])), match="same first dimension")


@case
def l2_loss(t):
    for dtype, shape in itertools.product(FLOATS, [(), (0,), (3, 4)]):
        t.check(t.op("L2Loss", t.normal(*shape, dtype=dtype)))


def check_batch_norm(t, version, shape, dtype=np.float32, **attributes):
    channels = shape[1 if attributes.get("data_format", "NH").startswith("NC") else -1]
    x = t.input(t.normal(*shape, dtype=dtype) + dtype(3))
    scale, offset, mean, variance = (t.input(t.uniform(0.5, 2, channels)) for _ in range(4))
    outputs = t.op("FusedBatchNorm" + version, x, scale, offset, mean, variance, **attributes)
    tolerance = 1e-4 if dtype == np.float32 else None
    # Outside of training, TensorFlow leaves the reserve spaces undefined.
    t.check(list(outputs[1 : 5 if attributes.get("is_training", True) else 3]), tolerance)
    return x, t.gradients(outputs[0], [x, scale, offset], tolerance)


@case(each=["", "V2", "V3"])
def batch_norm(t, version):
    for layout, training in itertools.product(["NHWC", "NCHW"], [True, False]):
        check_batch_norm(t, version, (2, 3, 4, 5), data_format=layout, is_training=training)
    check_batch_norm(t, version, (4, 2, 2, 3), exponential_avg_factor=0.3, epsilon=0.01)
    check_batch_norm(t, version, (1, 1, 1, 3), epsilon=0.1)
    x, gradients = check_batch_norm(t, version, (3, 2, 2, 2))
    t.gradients(gradients[:2], [x], 1e-3)
    vectors = [t.normal(3), t.normal(3), t.normal(0), t.normal(0)]
    t.check(list(t.op("FusedBatchNorm" + version, t.normal(0, 2, 2, 3), *vectors)[:3]))
    t.error(t.op("FusedBatchNorm" + version, t.normal(1, 2, 2, 4), *vectors), match="scale")


@case
def batch_norm_of_volumes_and_halves(t):
    for layout in ("NDHWC", "NCDHW"):
        check_batch_norm(t, "V3", (2, 3, 2, 2, 4), data_format=layout)
    check_batch_norm(t, "V3", (2, 3, 3, 4), np.float16)


@case(clients=OLD_CLIENTS[1:])
def batch_norm_layer(t):
    x = t.input(t.normal(4, 3, 3, 2))
    y = tf.layers.batch_normalization(x, training=True, fused=True, momentum=0.5)
    t.initialize()
    t.run([y, tf.group(*tf.get_collection(tf.GraphKeys.UPDATE_OPS))])
    t.run(tf.global_variables())


@case
def local_response(t):
    for radius, beta in [(0, 1.0), (2, 0.75), (9, 0.5)]:
        x = t.input(t.normal(2, 2, 3, 7))
        t.gradients(t.op("LRN", x, depth_radius=radius, bias=2.0, alpha=0.3, beta=beta), [x], 1e-4)
    t.check(t.op("LRN", t.normal(1, 2, 2, 8, dtype=np.float16)))
    t.error(t.op("LRN", t.normal(2, 3)))


@case(each=REALS)
def composed_losses(t, dtype):
    logits, labels = (
        t.input(t.normal(6, 4, dtype=dtype)),
        t.input(t.uniform(0, 1, 6, 4, dtype=dtype)),
    )
    for y in (
        tf.nn.weighted_cross_entropy_with_logits(labels, logits, 2.0),
        tf.nn.log_poisson_loss(labels, logits),
        tf.nn.l2_normalize(logits, 1),
        tf.nn.crelu(logits),
        tf.nn.silu(logits),
        tf.nn.moments(logits, [0])[1],
    ):
        t.gradients(y, [logits])


@case(each=[False, True], clients=["1.14"])
def batch_normalization_of_2015(t, scales):
    test_util.set_producer_version(tf.get_default_graph(), 8)
    shapes = [(2, 3, 3, 4), (4,), (4,), (4,), (4,)]
    xs = [t.input(t.uniform(0.5, 2, *shape)) for shape in shapes]
    name = "BatchNormWithGlobalNormalization"
    t.gradients(t.op(name, *xs, variance_epsilon=0.01, scale_after_normalization=scales), xs)
