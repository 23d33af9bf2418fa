"""A checkpoint that does not match restores nothing, and all its faults are named at once."""

import os
import shutil
import tempfile
import unittest

import numpy as np

from tests.harness import unit
from tests.harness.server import Server
from tests.harness.tf1 import tf

SAVED = {"a": np.float32([1, 2]), "b": np.float32([3, 4]), "c": np.float32([5, 6])}


class Restoring(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = tempfile.mkdtemp()
        cls.server = Server("--device", "cpu", "--storage", cls.folder)
        with tf.Graph().as_default(), tf.Session() as session:
            for name, value in SAVED.items():
                tf.Variable(value, name=name)
            session.run(tf.global_variables_initializer())
            cls.prefix = tf.train.Saver().save(session, os.path.join(cls.folder, "model"))

    @classmethod
    def tearDownClass(cls):
        cls.server.stop()
        shutil.rmtree(cls.folder)

    def refusal(self, **values):
        """The error of restoring into variables with these values, which they must keep."""
        with tf.Graph().as_default(), tf.Session(self.server.target) as session:
            variables = {name: tf.Variable(value, name=name) for name, value in values.items()}
            session.run(tf.global_variables_initializer())
            saver = tf.train.Saver().saver_def
            with self.assertRaises(tf.errors.OpError) as caught:
                session.run(saver.restore_op_name, {saver.filename_tensor_name: self.prefix})
            np.testing.assert_equal(session.run(variables), values)
            return caught.exception

    def test_missing_keys_and_wrong_types(self):
        zeros = np.float32([0, 0])
        error = self.refusal(a=zeros, b=np.int32([0, 0]), lost=zeros, mislaid=zeros)
        for fault in '"b"', "Key lost not found", "Key mislaid not found", "3 of 4 tensors":
            self.assertIn(fault, error.message)

    def test_wrong_shapes(self):
        error = self.refusal(a=np.float32([0, 0]), b=np.float32([0, 0, 0]), c=np.float32([[0, 0]]))
        self.assertIsInstance(error, tf.errors.InvalidArgumentError)
        for fault in '"b"', "[3]", '"c"', "[1,2]":
            self.assertIn(fault, error.message)


if __name__ == "__main__":
    unit.main()
