"""Keras 3 attention, normalization and recurrent layers under a Keras optimizer and metric."""

from common import tf

GROUP = "wider"
VERSIONS = ("2.19",)
V2 = True
TOLERANCE = 1e-3


def build(keras):
    layers = keras.layers
    images = layers.Input([8, 8, 3])
    h = layers.Resizing(12, 12, "bicubic")(layers.Rescaling(0.5)(images))
    h = layers.GroupNormalization(2)(layers.Conv2D(8, 3, 3, use_bias=False)(h))
    h = layers.DepthwiseConv2D(3, padding="same", activation="hard_swish")(h)
    h = layers.Reshape([16, 8])(h)
    normal = layers.LayerNormalization()(h)
    attention = layers.MultiHeadAttention(2, 4, use_bias=False)
    h += attention(normal, normal, use_causal_mask=True)
    h += layers.Dense(8)(layers.Dense(12, "gelu")(h))
    h = layers.Bidirectional(layers.GRU(3, return_sequences=True))(layers.AveragePooling1D(4)(h))
    return keras.Model(images, layers.Dense(4)(layers.GlobalMaxPooling1D()(h)))


def run(env):
    import keras

    model = build(keras)
    optimizer = keras.optimizers.AdamW(
        keras.optimizers.schedules.CosineDecay(0.01, 10), epsilon=1e-4, global_clipnorm=1.0
    )
    optimizer.build(model.trainable_weights)
    accuracy = keras.metrics.SparseTopKCategoricalAccuracy(2)

    @tf.function
    def train_step(images, labels):
        with tf.GradientTape() as tape:
            logits = model(images, training=True)
            loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(labels, logits)
        optimizer.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        accuracy.update_state(labels, logits)
        return loss, accuracy.result()

    images, labels = tf.placeholder(tf.float32, [None, 8, 8, 3]), tf.placeholder(tf.int32, [None])
    step = train_step(images, labels)
    sess = env.start()
    sess.run([w.value.assign(0.3 * env.normal(*w.shape)) for w in model.trainable_weights])
    feed = {images: env.normal(5, 8, 8, 3), labels: env.integers(4, 5)}
    return {
        "steps": [sess.run(step, feed) for _ in range(3)],
        "logits": sess.run(model(images), feed),
    }
