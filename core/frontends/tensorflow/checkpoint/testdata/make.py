"""Writes the checkpoint in this folder. Run it here with TensorFlow 2.19."""

import numpy as np
import tensorflow as tf

table = np.arange(600, dtype=np.int16).reshape(300, 2)
tensors = [
    ("weights", "", np.float32([[1, 2, 3], [4, 5, 6]])),
    ("step", "", np.int64(7)),
    ("flags", "", np.array([True, False])),
    ("words", "", np.array([b"a", b"", b"x" * 200], dtype=object)),
    ("empty", "", np.zeros([0, 3])),
    ("table", "300 2 0,150:-", table[:150]),
    ("table", "300 2 150,150:0,2", table[150:]),
]
names, slices, values = zip(*tensors, strict=True)
tf.raw_ops.SaveV2(prefix="./model", tensor_names=names, shape_and_slices=slices, tensors=values)
