"""The Python client in one process with TensorFlow, whose own session gives the expected values."""

import os
import tempfile
import unittest

import berth
import numpy as np

from tests.harness import unit
from tests.harness.server import Server
from tests.harness.tf1 import VERSION, tf


class BesideTensorFlowTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        os.environ.pop("BERTH_TOKEN", None)
        cls.server = Server("--device", "cpu")

    @classmethod
    def tearDownClass(cls):
        cls.server.stop()

    def setUp(self):
        self.graph = tf.Graph()
        scope = self.graph.as_default()
        scope.__enter__()
        self.addCleanup(scope.__exit__, None, None, None)

    def open(self, graph):
        session = berth.Session(self.server.target, graph)
        self.addCleanup(session.close)
        return session

    def assert_same(self, actual, expected):
        self.assertIs(type(actual), type(expected))
        if isinstance(expected, dict):
            actual, expected = sorted(actual.items()), sorted(expected.items())
        if isinstance(expected, (list, tuple)):
            self.assertEqual(len(actual), len(expected))
            for pair in zip(actual, expected):
                self.assert_same(*pair)
        elif hasattr(expected, "to_list"):
            self.assertEqual(actual.to_list(), expected.to_list())
        else:
            self.assertEqual(np.asarray(actual).dtype, np.asarray(expected).dtype)
            np.testing.assert_array_equal(actual, expected)

    def test_run_takes_and_returns_what_tensorflows_does(self):
        x, words = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.string)
        sparse, w = tf.sparse_placeholder(tf.int64), tf.Variable([[1.0], [2.0]])
        hidden = tf.cast(x, tf.float64)
        fetches = {
            "plain": [x * 2, (tf.reduce_sum(hidden), tf.no_op()), tf.identity(words), w],
            "named": [(x + 1).name, (x + 2).op.name],
            "sparse": tf.SparseTensor(sparse.indices, -sparse.values, sparse.dense_shape),
            "slices": tf.gradients(tf.gather(w * 3, [1]), w) + tf.gradients(tf.gather(w, [1]), w),
        }
        if VERSION != "1.1":
            fetches["ragged"] = tf.RaggedTensor.from_row_splits(x, [0, 2, 3], validate=False)
        feeds = {
            (x, words): (np.arange(3), "text"),
            sparse: ([[0, 1]], [7], [2, 2]),
            hidden.name: [5],
        }
        results = []
        for session in self.open(self.graph), tf.Session():
            with session:
                session.run(w.initializer)
                results.append(session.run(fetches, feeds))
        self.assert_same(*results)

    def test_a_growing_graph_is_followed(self):
        session = self.open(self.graph)
        w = tf.Variable([1.0, 2.0], name="w")
        session.run(tf.global_variables_initializer())
        train = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(w * w))
        session.run(train)
        self.assertEqual(session.read_variable(w).tolist(), [0.5, 1])
        session.write_variable(w, [3, 4])
        self.assertEqual(session.run(w + 1).tolist(), [4, 5])

    def test_every_form_of_graph(self):
        x = tf.placeholder(tf.float64, name="x")
        total = tf.while_loop(lambda i: i < 9, lambda i: i + 2, [0])
        y = x * np.array([0.1, 1e300]) + tf.cast(total, tf.float64)
        definition = self.graph.as_graph_def()
        with tempfile.TemporaryDirectory() as directory:
            tf.train.write_graph(definition, directory, "graph.pbtxt", as_text=True)
            tf.train.write_graph(definition, directory, "graph.pb", as_text=False)
            paths = [os.path.join(directory, name) for name in os.listdir(directory)]
            for graph in [definition, definition.SerializeToString(), *paths]:
                self.assertEqual(self.open(graph).run(y.name, {"x": 1}).tolist(), [10.1, 1e300])
            meta = os.path.join(directory, "graph.meta")
            tf.train.export_meta_graph(meta)
            with self.assertRaisesRegex(ValueError, "graph.meta is not a GraphDef"):
                self.open(meta)

    def test_both_clients_use_the_server_at_once(self):
        y = tf.constant(2) + 3
        with tf.Session(self.server.target) as stock:
            ours = self.open(self.graph)
            self.assertEqual([stock.run(y), ours.run(y), stock.run(y)], [5] * 3)
            self.assertEqual(len(ours.server.sessions()), 2)


if __name__ == "__main__":
    unit.main()
