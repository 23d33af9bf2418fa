# TensorFlow 1
"""Trains, evaluates and exports into relative folders."""

import json

import numpy as np
import tensorflow as tf

x = np.linspace(-1, 1, 32, dtype=np.float32)[:, None]
columns = [tf.feature_column.numeric_column("x")]
model = tf.estimator.LinearRegressor(columns, model_dir="model", optimizer="SGD")


def batches():
    return tf.data.Dataset.from_tensor_slices(({"x": x}, 3 * x + 1)).batch(2)


model.train(batches)
scores = model.evaluate(batches)
model.export_saved_model(
    "export",
    tf.estimator.export.build_raw_serving_input_receiver_fn(
        {"x": tf.placeholder(tf.float32, [None, 1])}
    ),
)
print(json.dumps({"loss": float(scores["average_loss"]), "step": int(scores["global_step"])}))
