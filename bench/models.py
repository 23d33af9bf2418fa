"""Workloads with the architectures that people really run."""

from typing import Any, List, Sequence, Tuple

import numpy as np
import tensorflow.compat.v1 as tf

from workloads import Feeds, Step, dense, fed, learning_rate, train, weight, workload

# For each stage: its width as a multiple of the first, its blocks, and the stride of the first.
RESNET50 = [(1, 3, 1), (2, 4, 2), (4, 6, 2), (8, 3, 2)]

# For each stage: its expansion, its channels, its blocks, and the stride of the first.
MOBILENET_V2 = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1)]
MOBILENET_V2 += [(6, 160, 3, 2), (6, 320, 1, 1)]


def filled(name: str, value: float, size: int) -> tf.Variable:
    return tf.get_variable(name, [size], initializer=tf.constant_initializer(value))


def conv_norm(
    x: tf.Tensor,
    channels: int,
    size: int,
    stride: int = 1,
    training: bool = True,
    depthwise: bool = False,
) -> tf.Tensor:
    with tf.variable_scope(None, "conv"):
        strides = [1, stride, stride, 1]
        if depthwise:
            x = tf.nn.depthwise_conv2d(x, weight("w", size, size, channels, 1), strides, "SAME")
        else:
            x = tf.nn.conv2d(
                x, weight("w", size, size, int(x.shape[-1]), channels), strides, "SAME"
            )
        moments = [] if training else [filled("mean", 0, channels), filled("variance", 1, channels)]
        scale, shift = filled("scale", 1, channels), filled("shift", 0, channels)
        return tf.nn.fused_batch_norm(x, scale, shift, *moments, is_training=training)[0]


def resnet(x: tf.Tensor, first: int, training: bool) -> tf.Tensor:
    x = tf.nn.relu(conv_norm(x, first, 7, 2, training))
    x = tf.nn.max_pool(x, [1, 3, 3, 1], [1, 2, 2, 1], "SAME")
    for factor, blocks, first_stride in RESNET50:
        for block in range(blocks):
            width, stride = first * factor, 1 if block else first_stride
            y = tf.nn.relu(conv_norm(x, width, 1, 1, training))
            y = tf.nn.relu(conv_norm(y, width, 3, stride, training))
            y = conv_norm(y, 4 * width, 1, 1, training)
            x = tf.nn.relu(y + (x if block else conv_norm(x, 4 * width, 1, stride, training)))
    return dense("out", tf.reduce_mean(x, [1, 2]), 1000)


def cross_entropy(labels: Any, logits: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    )


def momentum_step(logits: tf.Tensor) -> List[Any]:
    loss = cross_entropy(np.arange(int(logits.shape[0])), logits)
    return [loss, tf.train.MomentumOptimizer(learning_rate(1e-7), 0.9).minimize(loss)]


@workload
def resnet50(batch: int = 8, side: int = 224, first: int = 64) -> Step:
    feeds: Feeds = {}
    return momentum_step(resnet(fed(feeds, batch, side, side, 3), first, True)), feeds


@workload
def resnet50_infer(side: int = 224, first: int = 64) -> Step:
    feeds: Feeds = {}
    return [resnet(fed(feeds, 1, side, side, 3), first, False)], feeds


@workload
def mobilenet_v2(batch: int = 8, side: int = 224, divisor: int = 1) -> Step:
    feeds: Feeds = {}
    x = tf.nn.relu6(conv_norm(fed(feeds, batch, side, side, 3), 32 // divisor, 3, 2))
    for expansion, channels, blocks, first_stride in MOBILENET_V2:
        for block in range(blocks):
            wide = int(x.shape[-1]) * expansion
            y = tf.nn.relu6(conv_norm(x, wide, 1)) if expansion > 1 else x
            y = tf.nn.relu6(conv_norm(y, wide, 3, 1 if block else first_stride, depthwise=True))
            y = conv_norm(y, channels // divisor, 1)
            x = x + y if block else y
    features = tf.reduce_mean(tf.nn.relu6(conv_norm(x, 1280 // divisor, 1)), [1, 2])
    return momentum_step(dense("out", features, 1000)), feeds


def gpt_block(
    x: tf.Tensor, heads: int, past: Sequence[tf.Tensor] = ()
) -> Tuple[tf.Tensor, List[tf.Tensor]]:
    """x is [batch, length, width]. Returns it, and the keys and values so far."""
    batch, length, width = x.shape.as_list()

    def norm(name: str, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [-1], keep_dims=True)
        gain, shift = filled(name + "/g", 1, width), filled(name + "/b", 0, width)
        return (x - mean) * tf.rsqrt(variance + 1e-5) * gain + shift

    def linear(name: str, x: tf.Tensor, units: int) -> tf.Tensor:
        rows = tf.reshape(x, [batch * length, int(x.shape[-1])])
        return tf.reshape(dense(name, rows, units), [batch, length, units])

    q, k, v = (
        tf.transpose(tf.reshape(part, [batch, length, heads, width // heads]), [0, 2, 1, 3])
        for part in tf.split(linear("qkv", norm("first", x), 3 * width), 3, 2)
    )
    if past:
        k, v = tf.concat([past[0], k], 2), tf.concat([past[1], v], 2)
    scores = tf.matmul(q, k, transpose_b=True) * (width // heads) ** -0.5
    if not past:
        scores -= 1e10 * (1 - tf.linalg.band_part(tf.ones([length, length]), -1, 0))
    mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), v), [0, 2, 1, 3])
    x += linear("mix", tf.reshape(mixed, [batch, length, width]), width)
    h = linear("up", norm("second", x), 4 * width)
    gelu = 0.5 * h * (1 + tf.tanh(0.7978846 * (h + 0.044715 * tf.pow(h, 3))))
    return x + linear("down", gelu, width), [k, v]


@workload
def gpt(words: int = 8192, width: int = 384, length: int = 1024, batch: int = 1) -> Step:
    """Four layers, with tied embeddings."""
    tokens = tf.placeholder(tf.int32, [batch, length + 1])
    table = weight("table", words, width)
    x = tf.gather(table, tokens[:, :-1]) + weight("places", length, width)
    for layer in range(4):
        with tf.variable_scope("layer%d" % layer):
            x = gpt_block(x, 6)[0]
    logits = tf.matmul(tf.reshape(x, [-1, width]), table, transpose_b=True)
    loss = cross_entropy(tf.reshape(tokens[:, 1:], [-1]), logits)
    return train(loss), {tokens: np.random.RandomState(0).randint(words, size=[batch, length + 1])}


@workload
def gpt_decode(words: int = 2048, width: int = 256, tokens: int = 256) -> Step:
    """One token at a time, in a loop whose cache of keys and values grows."""
    heads, layers = 4, 4
    first, table = tf.placeholder(tf.int32, [1, 1]), weight("table", words, width)

    def step(token: tf.Tensor, total: tf.Tensor, caches: List[Any]) -> List[Any]:
        x, grown = tf.gather(table, token), []
        for layer, past in enumerate(caches):
            with tf.variable_scope("layer%d" % layer):
                x, cache = gpt_block(x, heads, past)
            grown.append(cache)
        logits = tf.matmul(x[0], table, transpose_b=True)
        best = tf.argmax(logits, 1, output_type=tf.int32)[None]
        return [best, total + tf.reduce_max(logits), grown]

    empty = tf.zeros([1, heads, 0, width // heads])
    growing = tf.TensorShape([1, heads, None, width // heads])
    total = tf.while_loop(
        lambda *_: True,
        step,
        [first, 0.0, [[empty, empty]] * layers],
        [first.shape, tf.TensorShape([]), [[growing, growing]] * layers],
        maximum_iterations=tokens,
    )[1]
    return [total], {first: [[1]]}


@workload
def deep_mlp(batch: int = 256, width: int = 1024, layers: int = 40) -> Step:
    """480 MiB of weights and Adam's state, in layers of 4 MiB: ten times a limit of 48 MiB."""
    feeds: Feeds = {}
    x = fed(feeds, batch, width)
    for layer in range(layers):
        x += tf.nn.relu(dense("layer%d" % layer, x, width)) / 8
    return train(tf.reduce_mean(tf.square(x))), feeds
