"""Trains an LSTM to continue sine waves, on TensorFlow 1.1 or later.

    tools/berth serve &
    python examples/lstm.py

The target of tf.Session is all that this program knows of Berth.
"""

import argparse
import sys
from typing import Any, Tuple

import numpy as np
import tensorflow

if tensorflow.__version__.startswith("1."):
    tf = tensorflow
else:
    tf = tensorflow.compat.v1
    tf.disable_eager_execution()

LENGTH, BATCH, UNITS = 40, 32, 64


def lstm(inputs: Any) -> Any:
    """From [time, batch, 1] to the cell's outputs, [time, batch, UNITS]."""
    kernel = tf.get_variable("kernel", [1 + UNITS, 4 * UNITS])
    bias = tf.Variable(tf.zeros([4 * UNITS]), name="bias")

    def step(state: Tuple[Any, Any], x: Any) -> Tuple[Any, Any]:
        cell, output = state
        i, j, f, o = tf.split(tf.matmul(tf.concat([x, output], 1), kernel) + bias, 4, 1)
        cell = cell * tf.sigmoid(f + 1.0) + tf.sigmoid(i) * tf.tanh(j)
        return cell, tf.tanh(cell) * tf.sigmoid(o)

    zero = tf.zeros([BATCH, UNITS])
    return tf.scan(step, inputs, (zero, zero))[1]


def sine_waves(random: Any) -> Any:
    time = np.arange(LENGTH + 1).reshape(-1, 1, 1)
    frequency, phase = random.uniform(0.2, 0.6, (BATCH, 1)), random.uniform(0, 6.3, (BATCH, 1))
    return np.sin(frequency * time + phase)


def main() -> int:
    parser = argparse.ArgumentParser(description="Trains an LSTM to continue sine waves.")
    parser.add_argument("--target", default="grpc://127.0.0.1:2222")
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()

    waves = tf.placeholder(tf.float32, [LENGTH + 1, BATCH, 1], name="waves")
    outputs = tf.reshape(lstm(waves[:-1]), [-1, UNITS])
    predicted = tf.matmul(outputs, tf.get_variable("readout", [UNITS, 1]))
    loss = tf.reduce_mean(tf.square(predicted - tf.reshape(waves[1:], [-1, 1])))
    train = tf.train.AdamOptimizer(0.01).minimize(loss)

    random, losses = np.random.RandomState(0), []
    with tf.Session(args.target) as session:
        session.run(tf.global_variables_initializer())
        for step in range(args.steps + 1):
            losses.append(session.run([loss, train], {waves: sine_waves(random)})[0])
            if step % 20 == 0:
                print("step %3d  loss %.4f" % (step, losses[-1]))
    return 0 if losses[-1] < losses[0] else 1


if __name__ == "__main__":
    sys.exit(main())
