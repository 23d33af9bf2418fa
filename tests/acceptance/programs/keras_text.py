"""A two-output tf.keras model of masked recurrent layers, with constraints and metrics."""

import numpy as np

from common import tf

GROUP = "wider"
VERSIONS = ("1.14",)
TOLERANCE = 1e-3


def run(env):
    keras, layers = tf.keras, tf.keras.layers
    keras.backend.set_session(env.session())
    words = layers.Input([None], dtype="int32")
    h = layers.Embedding(12, 5, mask_zero=True)(words)
    h = layers.Bidirectional(layers.GRU(4, return_sequences=True))(h)
    tags = layers.TimeDistributed(layers.Dense(3, activation="softmax"), name="tags")(h)
    summary = layers.LSTM(4, kernel_regularizer=keras.regularizers.l1_l2(1e-3, 1e-3))(h)
    mood = layers.Dense(
        1, "sigmoid", kernel_constraint=keras.constraints.max_norm(0.7), name="mood"
    )
    model = keras.Model(words, [tags, mood(layers.PReLU()(summary))])
    model.compile(
        keras.optimizers.Nadam(0.02, epsilon=1e-4, clipnorm=1.0),
        ["sparse_categorical_crossentropy", "binary_crossentropy"],
        {"tags": "accuracy", "mood": [keras.metrics.AUC(5, name="auc")]},
        [1.0, 0.5],
    )
    model.set_weights([0.4 * env.normal(*w.shape) for w in model.get_weights()])

    x = (env.integers(11, 10, 6) + 1) * (np.arange(6) <= env.integers(6, 10, 1))
    y = [env.integers(3, 10, 6, 1), env.integers(2, 10)]
    history = model.fit(x, y, 4, 2, verbose=0, shuffle=False)
    return {"history": history.history, "predictions": model.predict(x[:3, :4])}
