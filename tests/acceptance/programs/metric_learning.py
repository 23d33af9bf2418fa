"""A slim MobileNet block learns an embedding by triplets; k-means and an SVD then inspect it."""

from common import dense, minimize, tf, train

GROUP = "wider"
VERSIONS = ("1.14",)
TOLERANCE = 1e-3


def embed(images, training):
    slim = tf.contrib.slim
    with slim.arg_scope(
        [slim.conv2d, slim.separable_conv2d],
        activation_fn=tf.nn.relu6,
        normalizer_fn=slim.batch_norm,
        normalizer_params={"is_training": training, "decay": 0.5, "updates_collections": None},
        weights_initializer=None,
        weights_regularizer=slim.l2_regularizer(1e-3),
    ):
        h = slim.conv2d(tf.contrib.layers.instance_norm(images), 4, 3, 2)
        h = slim.conv2d(slim.separable_conv2d(h, None, 3, 2), 6, 1)
    h = tf.space_to_depth(h, 2)
    return tf.nn.l2_normalize(dense(slim.flatten(slim.max_pool2d(h, 2)), 4, "embedding"), 1)


def run(env):
    images, people = tf.placeholder(tf.float32, [8, 8, 8, 3]), tf.placeholder(tf.int32, [8])
    training = tf.placeholder_with_default(False, [])
    points = embed(images, training)
    losses = tf.contrib.losses.metric_learning
    loss = losses.triplet_semihard_loss(people, points) + losses.lifted_struct_loss(people, points)
    loss += tf.losses.get_regularization_loss()
    step = minimize(tf.contrib.opt.MomentumWOptimizer(1e-3, 0.01, 0.9), loss)

    centers = tf.Variable(tf.eye(3, 4), False)
    nearest = tf.argmin(tf.norm(points[:, None] - centers, axis=2), 1)
    refine = centers.assign(tf.unsorted_segment_mean(points, nearest, 3))
    spectrum, _, axes = tf.svd(points - tf.reduce_mean(points, 0))

    sess, feed = env.start(), {images: env.normal(8, 8, 8, 3), people: [0, 0, 1, 1, 1, 2, 2, 0]}
    return {
        "losses": train(sess, step, loss, {training: True, **feed}, 3),
        "centers": [sess.run(refine, feed) for _ in range(2)],
        "axes": sess.run([spectrum, tf.abs(axes)], feed),
        "confusion": sess.run(tf.confusion_matrix(people, nearest), feed),
    }
