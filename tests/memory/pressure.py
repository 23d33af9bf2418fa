"""Training gives the same results however short memory is. The argument is the server's device."""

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


def memory_report(server):
    command = [BERTH, "memory", "--json", "--server", server.address]
    return json.loads(subprocess.check_output(command))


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
        return [value.tobytes() for value in values], memory_report(server)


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

    @unittest.skipUnless(DEVICE == "cpu", "the simulator would build a kernel for each part")
    def test_attention_and_logits_that_are_larger_than_the_memory(self):
        self.enterContext(tf.Graph().as_default())
        # The scores take 5 MiB, and the logits 7. No part count divides the length.
        batch, heads, length, width, words = 2, 3, 463, 4, 2000
        random = np.random.RandomState(0)
        q, k, v, table, bias = variables = [
            tf.Variable(random.standard_normal(shape).astype(np.float32))
            for shape in [[batch, heads, length, width]] * 3 + [[heads * width, words], [words]]
        ]
        scores = tf.matmul(q, k, transpose_b=True) + random.standard_normal([heads, 1, length])
        mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), v), [0, 2, 1, 3])
        loss = tf.losses.sparse_softmax_cross_entropy(
            random.randint(words, size=batch * length),
            tf.matmul(tf.reshape(mixed, [batch * length, -1]), table) + bias,
        )
        results = []
        with Server("--device", DEVICE, "--memory-limit=3MiB", "--host-memory-limit=0") as server:
            for target in "", server.target:
                with tf.Session(target) as session:
                    session.run(tf.global_variables_initializer())
                    results.append(session.run([loss] + tf.gradients(loss, variables)))
        for expected, actual in zip(*results):
            np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())

    def test_a_weight_goes_out_once_and_comes_back_twice(self):
        units, layers, steps = 128, 24, 4
        weight_bytes = 4 * units * units * layers
        limit_bytes = weight_bytes // 3
        with tf.Graph().as_default():
            x = tf.ones([2, units])
            for _ in range(layers):
                x = tf.tanh(tf.matmul(x, tf.Variable(tf.eye(units))))
            step = tf.train.AdamOptimizer().minimize(tf.reduce_sum(x))
            limit = f"--memory-limit={limit_bytes}"
            with Server("--device", DEVICE, limit) as server, tf.Session(server.target) as session:
                session.run(tf.global_variables_initializer())
                before = memory_report(server)
                for _ in range(steps):
                    session.run(step)
                after = memory_report(server)
        # Adam has two moments for each weight, and they travel once each way. The first step
        # also moves out what the initializer left on the device.
        for total, copies in ("total_evicted_bytes", 3), ("total_restored_bytes", 4):
            moved = int(after[total]) - int(before.get(total, 0))
            self.assertLessEqual(moved, steps * copies * weight_bytes + limit_bytes, total)


if __name__ == "__main__":
    unit.main()
