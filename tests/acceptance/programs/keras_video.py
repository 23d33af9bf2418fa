"""tf.keras predicts a video's next frame with 3-D, recurrent and separable convolutions."""

from common import tf

GROUP = "wider"
VERSIONS = ("1.14",)
TOLERANCE = 1e-3


def run(env):
    keras, layers = tf.keras, tf.keras.layers
    keras.backend.set_session(env.session())
    model = keras.Sequential(
        [
            layers.Conv3D(3, 3, padding="same", activation="selu", input_shape=(4, 8, 8, 1)),
            layers.MaxPooling3D((1, 2, 2)),
            layers.ConvLSTM2D(4, 3, padding="same"),
            layers.ZeroPadding2D(),
            layers.SeparableConv2D(4, 3, depth_multiplier=2),
            layers.LeakyReLU(),
            layers.UpSampling2D(interpolation="bilinear"),
            layers.Conv2DTranspose(2, 3, activation="softsign"),
            layers.Cropping2D(1),
            layers.LocallyConnected2D(1, 1),
        ]
    )
    model.compile(keras.optimizers.Adamax(0.01, epsilon=1e-4), "logcosh", ["mae"])
    model.set_weights([0.2 * env.normal(*w.shape) for w in model.get_weights()])
    x, y = env.normal(3, 4, 8, 8, 1), env.normal(3, 8, 8, 1)
    return {
        "losses": [model.train_on_batch(x, y) for _ in range(3)],
        "frame": model.predict_on_batch(x[:1]),
    }
