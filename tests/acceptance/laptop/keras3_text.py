# TensorFlow 2
"""Keras 3 with a vocabulary, an LSTM, dropout, a generator, and several steps to a call."""

import json

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(1)
texts = np.array(["the cat sat", "a dog ran far", "the dog sat", "a cat ran"] * 5, object)
labels = np.float32([0, 1, 1, 0] * 5)
words = keras.layers.TextVectorization(output_sequence_length=4)
words.adapt(texts)
layers = [keras.layers.Embedding(12, 4), keras.layers.LSTM(4), keras.layers.Dropout(0.2)]
model = keras.Sequential([words, *layers, keras.layers.Dense(1)])
model.compile("sgd", "mse", steps_per_execution=3)
signature = tf.TensorSpec([], tf.string), tf.TensorSpec([], tf.float32)
data = tf.data.Dataset.from_generator(lambda: zip(texts, labels), output_signature=signature)
stop = keras.callbacks.EarlyStopping("loss", patience=9, restore_best_weights=True)
history = model.fit(data.batch(3), epochs=3, verbose=0, callbacks=[stop]).history
print(json.dumps({"loss": history["loss"], "test": model.evaluate(data.batch(4), verbose=0)}))
