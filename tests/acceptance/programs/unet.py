"""A U-Net for images of any size, with a Dice loss and a streaming intersection over union."""

from common import ALL, conv, cross_entropy, minimize, tf, train, values

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 1e-3
CLASSES = 3


def layer(x, channels, name):
    mirrored = tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    mirrored.set_shape([None, None, None, x.shape[-1]])
    return tf.nn.relu(conv(mirrored, channels, name, padding="VALID"))


def pool(x):
    return tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")


def run(env):
    images = tf.placeholder(tf.float32, [None, None, None, 1])
    masks = tf.placeholder(tf.int32, [None, None, None])
    top = layer(images, 4, "top")
    middle = layer(pool(top), 6, "middle")
    bottom = tf.nn.atrous_conv2d(pool(middle), tf.get_variable("wide", [3, 3, 6, 6]), 2, "SAME")
    up = tf.nn.conv2d_transpose(
        bottom, tf.get_variable("up", [2, 2, 6, 6]), tf.shape(middle), [1, 2, 2, 1]
    )
    up = tf.concat([up, middle], 3)
    up.set_shape([None, None, None, 12])
    up = tf.image.resize_bilinear(layer(up, 4, "join"), tf.shape(top)[1:3], align_corners=True)
    logits = conv(tf.concat([up, top], 3), CLASSES, "classes", 1)

    truth, belief = tf.one_hot(masks, CLASSES), tf.nn.softmax(logits)
    dice = 2 * tf.reduce_sum(truth * belief, [1, 2]) / tf.reduce_sum(truth + belief, [1, 2])
    loss = tf.reduce_mean(cross_entropy(masks, logits)) - tf.reduce_mean(dice)
    step = minimize(tf.train.MomentumOptimizer(0.1, 0.9), loss)
    overlap, count = tf.metrics.mean_iou(masks, tf.argmax(logits, 3), CLASSES)

    sess, losses = env.start(), []
    for size in [(8, 8), (12, 10), (9, 11)]:
        feed = {images: env.normal(2, *size, 1), masks: env.integers(CLASSES, 2, *size)}
        losses.append(train(sess, step, loss, feed, 2))
        sess.run(count, feed)
    return {"losses": losses, "overlap": sess.run(overlap), "weights": values(sess)}
