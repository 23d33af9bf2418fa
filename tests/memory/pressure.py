"""Training gives the same bits however short memory is. The argument is the server's device."""

import json
import subprocess
import sys
import unittest

import numpy as np

from tests.harness import unit
from tests.harness.server import BERTH, Server
from tests.harness.tf1 import tf

DEVICE = sys.argv.pop(1)
STEPS, BATCH, UNITS = 6, 32, 64


def weight(name):
    return tf.Variable(tf.random_uniform([UNITS, UNITS], -0.2, 0.2, seed=len(name)), name=name)


def deep_network(x):
    x = tf.reshape(x, [-1, UNITS])
    for layer in range(8):
        x = tf.tanh(tf.matmul(x, weight("w" * (layer + 1))))
    return x


def recurrent_network(x):
    first, second = weight("u"), weight("uv")
    return tf.scan(lambda h, row: tf.tanh(tf.matmul(tf.matmul(h + row, first), second)), x)


def train(network, *flags):
    """The losses and the variables as bytes, and the server's memory report."""
    with Server("--device", DEVICE, *flags) as server, tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [STEPS, BATCH, UNITS])
        loss = tf.reduce_mean(tf.square(network(x) - 0.5))
        step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        feeds = {x: np.random.RandomState(0).standard_normal([STEPS, BATCH, UNITS])}
        with tf.Session(server.target) as session:
            session.run(tf.global_variables_initializer())
            values = [session.run([loss, step], feeds)[0] for _ in range(3)]
            values += session.run(tf.global_variables())
        report = subprocess.check_output([BERTH, "memory", "--json", "--server", server.address])
        return [value.tobytes() for value in values], json.loads(report)


class Pressure(unittest.TestCase):
    def check(self, network):
        expected, roomy = train(network)
        self.assertEqual(int(roomy.get("total_evicted_bytes", 0)), 0)
        for share in 0.8, 0.6, 0.5:
            limit = int(int(roomy["peak_bytes"]) * share)
            values, tight = train(network, f"--memory-limit={limit}", "--host-memory-limit=64MiB")
            if share < 0.8:  # There, recomputing may be enough.
                self.assertGreater(int(tight["total_evicted_bytes"]), 0)
            self.assertLessEqual(int(tight["peak_bytes"]), limit)
            self.assertEqual(values, expected)

    def test_deep_network(self):
        self.check(deep_network)

    def test_recurrent_network(self):
        self.check(recurrent_network)


if __name__ == "__main__":
    unit.main()
