"""A Keras 3 conv net with batch norm, trained by a Keras optimizer inside a tf.function."""

from common import tf

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True
TOLERANCE = 5e-4


def run(env):
    import keras
    from keras import layers

    def weights(shape, dtype=None):
        return tf.constant(0.3 * env.normal(*shape))

    model = keras.Sequential(
        [
            keras.Input((10, 10, 2)),
            layers.Conv2D(4, 3, padding="same", use_bias=False, kernel_initializer=weights),
            layers.BatchNormalization(momentum=0.7),
            layers.ReLU(),
            layers.MaxPooling2D(),
            layers.Conv2D(5, 3, strides=2, activation="leaky_relu", kernel_initializer=weights),
            layers.GlobalAveragePooling2D(),
            layers.Dense(3, kernel_initializer=weights),
        ]
    )
    optimizer = keras.optimizers.SGD(0.05, momentum=0.9)
    optimizer.build(model.trainable_variables)
    objective = keras.losses.SparseCategoricalCrossentropy(from_logits=True)

    @tf.function(autograph=False)
    def learn(x, y):
        with tf.GradientTape() as tape:
            cost = objective(y, model(x, training=True))
        optimizer.apply(tape.gradient(cost, model.trainable_variables))
        return cost

    images, labels = tf.placeholder(tf.float32, [None, 10, 10, 2]), tf.placeholder(tf.int32, [None])
    loss, logits = learn(images, labels), model(images, training=False)
    sess = env.start()
    feed = {images: env.normal(6, 10, 10, 2), labels: env.integers(3, 6)}
    return {
        "losses": [sess.run(loss, feed) for _ in range(4)],
        "logits": sess.run(logits, {images: env.normal(2, 10, 10, 2)}),
        "weights": sess.run([w.value for w in model.weights]),
    }
