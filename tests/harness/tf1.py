"""The graph API of whichever TensorFlow this Python has, quietly and on the CPU."""

import os
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["CUDA_VISIBLE_DEVICES"] = ""

import tensorflow

VERSION = ".".join(tensorflow.__version__.split(".")[:2])
tf = tensorflow if VERSION == "1.1" else tensorflow.compat.v1
tf.logging.set_verbosity(tf.logging.ERROR)


def endless_loop() -> Any:
    return tf.while_loop(lambda x: x < 3.0, lambda x: x * 0.5 + 1.0, [0.0])
