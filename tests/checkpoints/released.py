"""Checkpoints that a release of Berth wrote open whole.

`samples/first.*` is the first format, whose dense tables hold their entries without buckets. To
add a sample, run save() with BERTH_COMMAND set to the release.
"""

import pathlib
import unittest

import numpy as np

from tests.harness import unit
from tests.harness.server import Server
from tests.harness.tf1 import tf

FOLDER = pathlib.Path(__file__).resolve().with_name("samples")
VALUES = {"weights": np.float32([[1.5, -2], [3, 4]]), "step": np.int64(7), "label": b"cat"}
TABLES = {
    "ids": (np.int64([1, 8, 15]), np.int64([2, 9, 16])),
    "words": (np.array([b"a", b"bc"], object), np.float32([[1, 2], [3, 4]])),
}


def model():
    """The variables, and the tables."""
    table = tf.lookup.experimental.DenseHashTable
    return {name: tf.Variable(value, name=name) for name, value in VALUES.items()}, {
        "ids": table(tf.int64, tf.int64, -1, -2, -3, name="ids"),
        "words": table(tf.string, tf.float32, [0.0, 0.0], "", "gone", name="words"),
    }


def run_saver(session, name, sample):
    saver = tf.train.Saver().saver_def
    session.run(getattr(saver, name), {saver.filename_tensor_name: str(FOLDER / sample)})


def save(sample):
    with Server("--storage", str(FOLDER)) as server, tf.Session(server.target) as session:
        _, tables = model()
        session.run(tf.global_variables_initializer())
        session.run([tables[name].insert(*entries) for name, entries in TABLES.items()])
        run_saver(session, "save_tensor_name", sample)


class Released(unittest.TestCase):
    def test_first_format(self):
        server = Server("--device", "cpu", "--storage", str(FOLDER))
        with server, tf.Graph().as_default(), tf.Session(server.target) as session:
            variables, tables = model()
            run_saver(session, "restore_op_name", "first")
            np.testing.assert_equal(session.run(variables), VALUES)
            for name, (keys, values) in TABLES.items():
                self.assertEqual(session.run(tables[name].size()), len(keys))
                np.testing.assert_equal(session.run(tables[name].lookup(tf.constant(keys))), values)


if __name__ == "__main__":
    unit.main()
