"""A generator feeds the graph, and Python functions run inside it."""

import json

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
seen = []


def batches():
    for size in range(1, 13):
        yield np.arange(size, dtype=np.float32)


def note(x):
    seen.append(len(x))
    if len(x) == 12:
        raise ValueError("too long")
    return x[::-1].copy()


def root(x):
    return np.sqrt(x)


data = tf.data.Dataset.from_generator(batches, tf.float32, [None]).map(
    lambda x: tf.numpy_function(root, [x], tf.float32)
)
x = tf.data.make_one_shot_iterator(data).get_next()
total = tf.reduce_sum(x * tf.py_func(note, [2 * x], tf.float32))
with tf.Session() as session:
    totals, told = [float(session.run(total)) for _ in range(11)], False
    try:
        session.run(total)
    except tf.errors.InvalidArgumentError as error:
        told = "too long" in error.message
print(json.dumps({"totals": totals, "seen": seen, "told": told}))
