"""tf.keras fit, evaluate and predict in graph mode, which use the callable RPCs."""

from common import tf

GROUP = "models"
VERSIONS = ("1.14",)
TOLERANCE = 5e-4


def run(env):
    tf.keras.backend.set_session(env.session())
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Conv1D(4, 3, use_bias=False, input_shape=(10, 2)),
            layers.BatchNormalization(),
            layers.Activation("relu"),
            layers.MaxPooling1D(),
            layers.Flatten(),
            layers.Dense(3, activation="softmax"),
        ]
    )
    model.compile(
        tf.keras.optimizers.Adam(0.01, epsilon=1e-4),
        "sparse_categorical_crossentropy",
        metrics=["accuracy"],
    )
    model.set_weights(
        [w if w.ndim == 1 else 0.3 * env.normal(*w.shape) for w in model.get_weights()]
    )

    x, y = env.normal(26, 10, 2), env.integers(3, 26)
    history = model.fit(
        x[:20], y[:20], 8, 3, verbose=0, shuffle=False, validation_data=(x[20:], y[20:])
    )
    return {
        "history": history.history,
        "evaluation": model.evaluate(x, y, verbose=0),
        "predictions": model.predict(x[:5]),
        "weights": model.get_weights(),
    }
