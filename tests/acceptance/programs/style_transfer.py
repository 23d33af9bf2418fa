"""Optimizes a warped picture for its Gram matrices, structure, edges and smoothness."""

from common import minimize, tf, train

GROUP = "wider"
VERSIONS = ("1.14", "2.19")
TOLERANCE = 1e-3


def warp(image, theta):
    """A spatial transformer: bilinear samples on an affine grid."""
    side = tf.linspace(-0.9, 0.9, 12)
    grid = tf.stack(tf.meshgrid(side, side, indexing="ij") + [tf.ones([12, 12])], 2)
    places = tf.clip_by_value((tf.einsum("ijk,lk->ijl", grid, theta) + 1) * 5.5, 0, 10.99)
    result = 0
    for corner in ([0, 0], [0, 1], [1, 0], [1, 1]):
        cell = tf.floor(places) + corner
        weight = tf.reduce_prod(1 - tf.abs(places - cell), 2, True)
        result += weight * tf.gather_nd(image, tf.cast(cell, tf.int32))
    return result[None]


def run(env):
    style, content = (tf.constant(env.rng.rand(1, 12, 12, 3), tf.float32) for _ in range(2))
    filters = 0.3 * env.normal(3, 3, 3, 5)

    def gram(image):
        h = tf.nn.relu(tf.nn.conv2d(tf.image.rgb_to_yuv(image), filters, [1, 1, 1, 1], "SAME"))
        return tf.einsum("bijc,bijd->bcd", h, h) / 144

    def patches(image):
        return tf.extract_image_patches(image, [1, 3, 3, 1], [1, 3, 3, 1], [1, 1, 1, 1], "VALID")

    theta = tf.Variable([[0.97, 0.11, 0.013], [-0.07, 1.03, 0.021]])
    picture = warp(tf.sigmoid(tf.Variable(env.normal(12, 12, 3))), theta)
    loss = tf.add_n(
        [
            tf.nn.l2_loss(gram(picture) - gram(style)),
            tf.reduce_mean(tf.squared_difference(patches(picture), patches(style))),
            0.1 * tf.reduce_mean(tf.square(tf.image.sobel_edges(picture - content))),
            1e-3 * tf.image.total_variation(picture)[0],
            -tf.image.ssim(picture, content, 1.0)[0],
        ]
    )
    step = minimize(tf.train.GradientDescentOptimizer(0.01), loss)
    preview = tf.image.rgb_to_hsv(tf.image.resize_area(tf.image.rot90(picture), [4, 4]))
    sess = env.start()
    return {
        "losses": train(sess, step, loss, {}),
        "result": sess.run([preview, tf.image.psnr(picture, content, 1.0), theta]),
    }
