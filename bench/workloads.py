"""Benchmark workloads. Each builds into the default graph and returns what one step runs."""

import itertools
from typing import Any, Callable, Dict, Iterator, List, Tuple, Union

import numpy as np
import tensorflow.compat.v1 as tf

Feeds = Dict[tf.Tensor, Any]
Step = Tuple[List[Any], Union[Feeds, Iterator[Feeds]]]  # Fetches, and the feeds of each step.
WORKLOADS: Dict[str, Callable[..., Step]] = {}


def workload(build: Callable[..., Step]) -> Callable[..., Step]:
    WORKLOADS[build.__name__] = build
    return build


def fed(feeds: Feeds, *shape: int) -> tf.Tensor:
    x = tf.placeholder(tf.float32, shape)
    feeds[x] = np.random.RandomState(len(feeds)).standard_normal(shape).astype(np.float32)
    return x


def weight(name: str, *shape: int) -> tf.Variable:
    scale = float(np.prod(shape[:-1])) ** -0.5
    return tf.get_variable(
        name, shape, initializer=tf.random_uniform_initializer(-scale, scale, seed=1)
    )


def dense(name: str, x: tf.Tensor, units: int) -> tf.Tensor:
    return tf.nn.bias_add(
        tf.matmul(x, weight(name + "/w", int(x.shape[-1]), units)), weight(name + "/b", units)
    )


def learning_rate(default: float) -> tf.Tensor:
    rate = tf.placeholder_with_default(default, [])
    tf.add_to_collection("learning_rates", (rate, default))
    return rate


def decayed_rate(step: int) -> Feeds:
    """Feeds that give each step a learning rate of its own."""
    return {rate: default * 0.9**step for rate, default in tf.get_collection("learning_rates")}


def train(loss: tf.Tensor) -> List[Any]:
    return [loss, tf.train.AdamOptimizer(learning_rate(1e-4)).minimize(loss)]


def classify(logits: tf.Tensor) -> List[Any]:
    labels = np.arange(int(logits.shape[0])) % int(logits.shape[1])
    return train(
        tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    )


def lstm(steps: int, batch: int, width: int, units: int) -> Step:
    """Next-frame prediction with an LSTM in a while loop."""
    feeds: Feeds = {}
    x = fed(feeds, steps, batch, width)
    kernel, bias = weight("lstm/w", width + units, 4 * units), weight("lstm/b", 4 * units)
    frames = tf.TensorArray(tf.float32, steps).unstack(x)

    def step(t: tf.Tensor, c: tf.Tensor, h: tf.Tensor, outputs: tf.TensorArray) -> Tuple[Any, ...]:
        gates = tf.nn.bias_add(tf.matmul(tf.concat([frames.read(t), h], 1), kernel), bias)
        i, j, f, o = tf.split(gates, 4, 1)
        c = c * tf.sigmoid(f + 1.0) + tf.sigmoid(i) * tf.tanh(j)
        h = tf.tanh(c) * tf.sigmoid(o)
        return t + 1, c, h, outputs.write(t, h)

    zero = tf.zeros([batch, units])
    outputs = tf.while_loop(
        lambda t, *_: t < steps, step, [0, zero, zero, tf.TensorArray(tf.float32, steps)]
    )[3]
    predicted = dense("out", tf.reshape(outputs.stack(), [steps * batch, units]), width)
    return train(tf.reduce_mean(tf.square(predicted - fed(feeds, steps * batch, width)))), feeds


@workload
def empty_step() -> Step:
    feeds: Feeds = {}
    return [fed(feeds) + 1.0], feeds


@workload
def transfer_64mib() -> Step:
    feeds: Feeds = {}
    return [-fed(feeds, 4096, 4096)], feeds


@workload
def scalar_loop() -> Step:
    feeds: Feeds = {}

    def body(i: tf.Tensor, x: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
        return i + 1, tf.cond(x > 1.0, lambda: x * 0.5, lambda: x + 0.3)

    return [tf.while_loop(lambda i, x: i < 10000, body, [0, fed(feeds)])[1]], feeds


@workload
def gru_unrolled(steps: int = 35, batch: int = 4, units: int = 64) -> Step:
    feeds: Feeds = {}
    states, outputs = [tf.zeros([batch, units])] * 3, []
    with tf.variable_scope("gru", reuse=tf.AUTO_REUSE):
        for x in tf.unstack(fed(feeds, steps, batch, units)):
            for layer, h in enumerate(states):
                r, u = tf.split(
                    tf.sigmoid(dense("gates%d" % layer, tf.concat([x, h], 1), 2 * units)), 2, 1
                )
                c = tf.tanh(dense("candidate%d" % layer, tf.concat([x, r * h], 1), units))
                x = states[layer] = u * h + (1.0 - u) * c
            outputs.append(x)
    return train(tf.reduce_mean(tf.square(tf.stack(outputs) - 0.5))), feeds


@workload
def lstm_loop(batch: int = 16, width: int = 88, units: int = 256) -> Step:
    return lstm(100, batch, width, units)


@workload
def lstm_tf2() -> Step:
    """The same in TensorFlow 2's dialect: While, TensorLists and resource variables."""
    tf.enable_control_flow_v2()
    tf.enable_resource_variables()
    return lstm_loop()


class GruCell:
    def __init__(self, width: int, units: int) -> None:
        self.state_size = self.output_size = units
        self.gates = weight("gates", width + units, 2 * units)
        self.candidate = weight("candidate", width + units, units)

    def zero_state(self, batch: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        return tf.zeros([batch, self.state_size], dtype)

    def __call__(self, x: tf.Tensor, h: tf.Tensor) -> Tuple[tf.Tensor, tf.Tensor]:
        r, u = tf.split(tf.sigmoid(tf.matmul(tf.concat([x, h], 1), self.gates)), 2, 1)
        h = u * h + (1.0 - u) * tf.tanh(tf.matmul(tf.concat([x, r * h], 1), self.candidate))
        return h, h


@workload
def dynamic_rnn(batch: int = 16, width: int = 64, units: int = 128) -> Step:
    """Each of 256 steps in a row has a length of its own, so each has to be compiled."""
    x, lengths = tf.placeholder(tf.float32, [None, None, width]), tf.placeholder(tf.int32, [None])
    outputs = tf.nn.dynamic_rnn(GruCell(width, units), x, lengths, dtype=tf.float32)[0]
    data = np.random.RandomState(0).standard_normal([batch, 288, width]).astype(np.float32)

    def feeds(step: int) -> Feeds:
        longest = 32 + (128 + step * 97) % 256
        return {x: data[:, :longest], lengths: longest - np.arange(batch)}

    return train(tf.reduce_mean(tf.square(outputs - 0.5))), map(feeds, itertools.count())


@workload
def embeddings(batch: int = 1024, fields: int = 16, rows: int = 200000, width: int = 64) -> Step:
    """Lookups in a large table, which Adagrad updates sparsely."""
    ids = tf.placeholder(tf.int32, [batch, fields])
    found = tf.nn.embedding_lookup(weight("table", rows, width), ids)
    hidden = tf.nn.relu(dense("hidden", tf.reduce_mean(found, 1), 128))
    loss = tf.reduce_mean(tf.square(dense("out", hidden, 1) - 1.0))
    random = np.random.RandomState(0)
    batches = [{ids: random.zipf(1.1, [batch, fields]) % rows} for _ in range(16)]
    return [loss, tf.train.AdagradOptimizer(0.01).minimize(loss)], itertools.cycle(batches)


@workload
def mlp(batch: int = 128, inputs: int = 784, units: int = 1024) -> Step:
    feeds: Feeds = {}
    x = fed(feeds, batch, inputs)
    for layer in "ab":
        x = tf.nn.relu(dense(layer, x, units))
    return classify(dense("out", x, 10)), feeds


@workload
def convnet(batch: int = 32, side: int = 32, first: int = 32) -> Step:
    feeds: Feeds = {}
    x = fed(feeds, batch, side, side, 3)
    for layer, channels in enumerate([first, 2 * first, 4 * first]):
        x = tf.nn.conv2d(
            x, weight("conv%d" % layer, 3, 3, int(x.shape[-1]), channels), [1] * 4, "SAME"
        )
        x = tf.nn.fused_batch_norm(
            x, weight("scale%d" % layer, channels), weight("shift%d" % layer, channels)
        )[0]
        x = tf.nn.max_pool(tf.nn.relu(x), [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    return classify(dense("out", tf.reshape(x, [batch, -1]), 10)), feeds


@workload
def transformer(batch: int = 8, length: int = 128, width: int = 256, heads: int = 4) -> Step:
    feeds: Feeds = {}

    def norm(x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [-1], keep_dims=True)
        return (x - mean) * tf.rsqrt(variance + 1e-5)

    def split(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(tf.reshape(x, [batch, length, heads, -1]), [0, 2, 1, 3])

    x = fed(feeds, batch * length, width)
    for layer in "ab":
        q, k, v = map(split, tf.split(dense(layer + "/qkv", norm(x), 3 * width), 3, 1))
        mixed = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8.0), v)
        x += dense(
            layer + "/mix", tf.reshape(tf.transpose(mixed, [0, 2, 1, 3]), [-1, width]), width
        )
        x += dense(layer + "/down", tf.nn.relu(dense(layer + "/up", norm(x), 4 * width)), width)
    return classify(dense("out", x, 100)), feeds


@workload
def big_lstm(width: int = 11025, units: int = 3500) -> Step:
    """The 6 GB card's model: a [14525, 14000] kernel trained with Adam."""
    return lstm(steps=8, batch=4, width=width, units=units)
