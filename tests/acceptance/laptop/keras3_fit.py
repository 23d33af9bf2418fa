# TensorFlow 2
"""Keras 3 with validation, callbacks that use variables, and a model that the next run loads."""

import json
import os

import keras
import numpy as np

keras.utils.set_random_seed(0)
x = np.random.standard_normal([64, 8, 8, 1]).astype(np.float32)
y = (x.mean((1, 2, 3)) > 0).astype(np.int32)
if os.path.exists("model.keras"):
    model = keras.models.load_model("model.keras")
else:
    model = keras.Sequential(
        [
            keras.Input([8, 8, 1]),
            keras.layers.Conv2D(4, 3, use_bias=False),
            keras.layers.BatchNormalization(),
            keras.layers.ReLU(),
            keras.layers.Flatten(),
            keras.layers.Dense(2, "softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
callbacks = [
    keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 / (1 + epoch)),
    keras.callbacks.ModelCheckpoint("best.weights.h5", save_weights_only=True),
]
history = model.fit(x, y, 8, 3, 0, callbacks, validation_split=0.25, shuffle=False).history
model.save("model.keras")
print(
    json.dumps(
        {
            "loss": history["loss"],
            "validation": history["val_loss"],
            "kernel": model.get_weights()[0].ravel().tolist(),
            "predicted": model.predict(x[:3], verbose=0).tolist(),
        }
    )
)
