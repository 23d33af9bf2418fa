"""Trains models from a stock client on the CUDA simulator, and counts what a steady step costs."""

import json
import re
import tempfile
import unittest
import urllib.request
from collections import Counter

import numpy as np

from tests.harness import unit
from tests.harness.server import SIMULATOR_ENV, Server
from tests.harness.tf1 import tf

import models  # noqa: F401  isort: skip (adds its workloads)
import workloads  # isort: skip
from sizes import SMALL  # isort: skip

STEPS = 6
MOST_CALLS = 10
LAUNCHES = {"resnet50": 1050, "gpt": 370, "lstm_loop": 1250, "mlp": 36, "gru_unrolled": 230}
LAUNCHES.update({"convnet": 90, "transformer": 175})


class StepCost(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        tf.disable_v2_behavior()
        cls.counters = cls.enterClassContext(tempfile.NamedTemporaryFile("r"))
        env = {**SIMULATOR_ENV, "BERTH_SIMULATOR_COUNTERS": cls.counters.name}
        cls.server = cls.enterClassContext(
            Server("--device=cuda", "--http", "127.0.0.1:0", env=env)
        )

    def count(self):
        self.counters.seek(0)
        return Counter(json.loads(self.counters.read() or "{}"))

    def train(self, target, wanted, feeds, config=None):
        """The losses, and the cost of the last step."""
        with tf.Session(target, config=config) as session:
            session.run(tf.global_variables_initializer())
            losses = []
            for step in range(STEPS):
                before = self.count()
                losses.append(session.run(wanted, {**feeds, **workloads.decayed_rate(step)})[0])
            return losses, {name: count - before[name] for name, count in self.count().items()}

    def fallbacks(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = opener.open(self.server.pages + "/metrics").read().decode()
        self.assertIn("# TYPE berth_device_fallbacks_total", metrics)
        return re.findall(r"^berth_device_fallbacks_total.*", metrics, re.M)

    def test_a_steady_step_is_a_few_calls(self):
        earlier = self.fallbacks()
        for name, launches in LAUNCHES.items():
            with self.subTest(name), tf.Graph().as_default():
                wanted, feeds = workloads.WORKLOADS[name](**SMALL[name])
                losses, cost = self.train(self.server.target, wanted, feeds)
                np.testing.assert_allclose(losses, self.train("", wanted, feeds)[0], rtol=1e-4)
                self.assertLessEqual(cost["calls"], MOST_CALLS)
                self.assertLessEqual(cost["launches"], launches)
                self.assertEqual((cost["waits"], cost["pages_mapped"]), (1, 0))
                self.assertEqual(cost["bytes_to_host"], 4)
                # Beside the feeds, a few host values for each launch go up with each batch.
                fed_bytes = sum(4 * np.size(value) for value in feeds.values())
                self.assertLessEqual(cost["uploads"], len(feeds) + 2)
                self.assertLessEqual(cost["bytes_to_device"], fed_bytes + 16 * cost["launches"])
        self.assertEqual(self.fallbacks(), earlier)

    def test_a_row_is_normalized_in_one_launch(self):
        def layer_norm(x):
            mean, variance = tf.nn.moments(x, [1], keep_dims=True)
            return (x - mean) * tf.rsqrt(variance + 1e-5)

        def cross_entropy(x):
            return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=np.arange(64), logits=x)

        def softmax_gradient(x):
            return tf.gradients(tf.nn.softmax(x), x, x)[0]

        value = np.random.RandomState(0).standard_normal([64, 300]).astype(np.float32)
        for function in (
            tf.nn.softmax,
            tf.nn.log_softmax,
            layer_norm,
            softmax_gradient,
            cross_entropy,
        ):
            with self.subTest(function.__name__), tf.Graph().as_default():
                x = tf.placeholder(tf.float32, value.shape)
                wanted = [function(x)]
                results, cost = self.train(self.server.target, wanted, {x: value})
                expected = self.train("", wanted, {x: value})[0]
                np.testing.assert_allclose(results, expected, rtol=1e-4, atol=1e-5)
                # The other one picks the scores of the labels.
                self.assertEqual(cost["launches"], 2 if function is cross_entropy else 1)

    def test_a_sparse_update_waits_little(self):
        with tf.Graph().as_default():
            wanted, batches = workloads.embeddings(**SMALL["embeddings"])
            self.assertLessEqual(
                self.train(self.server.target, wanted, next(batches))[1]["waits"], 3
            )

    def test_a_session_chooses_its_precision(self):
        value = np.full([32, 32], 1 + 2**-9 + 2**-13, np.float32)
        configs = {name: tf.ConfigProto() for name in ["float32", "tf32", "float16", "bfloat16"]}
        configs["tf32"].device_count["berth.tf32"] = 1
        configs["float16"].graph_options.rewrite_options.auto_mixed_precision = 1
        configs["bfloat16"].graph_options.rewrite_options.auto_mixed_precision_onednn_bfloat16 = 1
        expected = {"float32": value[0, 0], "tf32": 1 + 2**-9, "float16": 1 + 2**-9, "bfloat16": 1}
        with tf.Graph().as_default():
            x = tf.placeholder(tf.float32, value.shape)
            identity = np.pad(np.eye(32, dtype=np.float32)[None, None], [(1, 1)] * 2 + [(0, 0)] * 2)
            convolved = tf.nn.conv2d(x[None, None], identity, [1] * 4, "SAME")
            for name, config in configs.items():
                with self.subTest(name), tf.Session(self.server.target, config=config) as session:
                    *results, untouched = session.run(
                        [x @ tf.eye(32), convolved, x * 1], {x: value}
                    )
                    self.assertEqual(
                        {*np.ravel(results[0]), *np.ravel(results[1])}, {expected[name]}
                    )
                    np.testing.assert_array_equal(untouched, value)


if __name__ == "__main__":
    unit.main()
