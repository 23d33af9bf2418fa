"""A two-stage detector: anchor matching, hard negatives, suppression and region crops."""

from common import ALL, conv, cross_entropy, dense, minimize, tf, train

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 1e-3


def anchors():
    x, y = tf.meshgrid(tf.linspace(0.2, 0.8, 4), tf.linspace(0.2, 0.8, 4))
    centers = tf.reshape(tf.stack([y, x], 2), [-1, 2])
    return tf.concat([centers - 0.2, centers + 0.2], 1)


def overlaps(a, b):
    def area(low, high):
        return tf.reduce_prod(tf.maximum(high - low, 0), 2)

    (a_low, a_high), (b_low, b_high) = tf.split(a[:, None], 2, 2), tf.split(b[None], 2, 2)
    shared = area(tf.maximum(a_low, b_low), tf.minimum(a_high, b_high))
    return shared / (area(a_low, a_high) + area(b_low, b_high) - shared)


def run(env):
    image, truth = tf.placeholder(tf.float32, [1, 8, 8, 3]), tf.placeholder(tf.float32, [None, 4])
    classes = tf.placeholder(tf.int32, [None])
    features = tf.nn.lrn(tf.nn.relu(conv(image, 6, "trunk", stride=2)), 2, 1.0, 0.1, 0.75)
    head = tf.reshape(conv(features, 5, "proposals"), [16, 5])
    scores, boxes = head[:, 0], anchors() + 0.1 * head[:, 1:]

    quality = overlaps(anchors(), truth)
    positive = tf.reduce_max(quality, 1) > 0.3
    matched = tf.gather(truth, tf.argmax(quality, 1))
    count = tf.cast(tf.count_nonzero(positive), tf.int32)
    negatives = tf.boolean_mask(scores, tf.logical_not(positive))
    hardest, _ = tf.nn.top_k(negatives, tf.minimum(2 * count, tf.size(negatives)))
    loss = tf.reduce_mean(
        tf.nn.softplus(tf.concat([hardest, -tf.boolean_mask(scores, positive)], 0))
    )
    loss += tf.losses.absolute_difference(matched, boxes, tf.cast(positive, tf.float32)[:, None])

    kept = tf.image.non_max_suppression(boxes, scores, 6, 0.2)
    regions = tf.stop_gradient(tf.clip_by_value(tf.gather(boxes, kept), 0.01, 0.99))
    crops = tf.image.crop_and_resize(features, regions, tf.zeros_like(kept), [2, 2])
    labels = tf.gather(classes, tf.argmax(overlaps(regions, truth), 1))
    loss += tf.reduce_mean(cross_entropy(labels, dense(tf.reshape(crops, [-1, 24]), 3, "classes")))
    step = minimize(tf.train.MomentumOptimizer(0.02, 0.9), loss)

    feed = {image: env.normal(1, 8, 8, 3), classes: [2, 1]}
    feed[truth] = [[0.05, 0.1, 0.47, 0.52], [0.43, 0.37, 0.9, 0.85]]
    sess = env.start()
    return {"losses": train(sess, step, loss, feed), "found": sess.run([kept, regions], feed)}
