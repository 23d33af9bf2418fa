"""Small workloads taken from public programs that ran slower on Berth than in TensorFlow."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from workloads import Feeds, Step, classify, dense, fed, weight, workload


@workload
def text_cnn() -> Step:
    """Filters as wide as the embedding, whose gradient reaches the table."""
    words, length, width = 5000, 56, 128
    tokens = tf.placeholder(tf.int32, [64, length])
    x = tf.gather(weight("table", words, width), tokens)[..., None]
    pooled = [
        tf.reduce_max(
            tf.nn.relu(
                tf.nn.conv2d(x, weight("w%d" % size, size, width, 1, 128), [1] * 4, "VALID")
            ),
            [1, 2],
        )
        for size in (3, 4, 5)
    ]
    return classify(dense("out", tf.concat(pooled, 1), 2)), {
        tokens: np.random.RandomState(0).randint(words, size=[64, length])
    }


@workload
def waveform_conv() -> Step:
    feeds: Feeds = {}
    x = fed(feeds, 4, 16000, 1)
    for layer, (size, channels, stride) in enumerate([(80, 32, 4), (3, 32, 1), (3, 64, 4)]):
        x = tf.nn.relu(
            tf.nn.conv1d(x, weight("w%d" % layer, size, int(x.shape[-1]), channels), stride, "SAME")
        )
    return classify(dense("out", tf.reduce_mean(x, 1), 10)), feeds


@workload
def resize_rgb() -> Step:
    return [
        tf.reduce_mean(
            tf.square(tf.image.resize_bilinear(weight("images", 16, 375, 500, 3), [224, 224]))
        )
    ], {}


@workload
def jpeg_pipeline() -> Step:
    """Decoding and augmentation ahead of a small model."""
    pixels = np.kron(
        np.random.RandomState(0).randint(256, size=[47, 63, 3]), np.ones([8, 8, 1])
    ).astype(np.uint8)

    def prepare(jpeg: Any) -> Any:
        image = tf.image.convert_image_dtype(tf.image.decode_jpeg(jpeg, 3), tf.float32)
        return tf.image.per_image_standardization(
            tf.image.flip_left_right(tf.image.resize(image, [224, 224]))
        )

    data = tf.data.Dataset.from_tensors(pixels).map(tf.image.encode_jpeg).cache().repeat()
    x = tf.data.make_one_shot_iterator(data.map(prepare, 2).batch(16, True).prefetch(2)).get_next()
    x = tf.nn.relu(tf.nn.conv2d(x, weight("w", 7, 7, 3, 16), [1, 4, 4, 1], "SAME"))
    return classify(dense("out", tf.reduce_mean(x, [1, 2]), 10)), {}


@workload
def sparse_graph_network() -> Step:
    nodes, random = 20000, np.random.RandomState(0)
    feeds: Feeds = {}
    edges = np.unique(random.randint(nodes, size=[100000, 2]), axis=0)
    adjacency, x = tf.sparse_placeholder(tf.float32), weight("features", nodes, 64)
    feeds[adjacency] = edges, np.full(len(edges), 0.2, np.float32), [nodes, nodes]
    for layer, units in enumerate([32, 8]):
        x = tf.nn.relu(
            tf.sparse_tensor_dense_matmul(
                adjacency, tf.matmul(x, weight("w%d" % layer, int(x.shape[1]), units))
            )
        )
    return classify(tf.reshape(x, [nodes, 8])), feeds


@workload
def factorizations() -> Step:
    x = weight("x", 400, 400)
    gram = tf.matmul(x, x, transpose_b=True) + tf.eye(400)
    parts = (
        tf.linalg.cholesky(gram),
        tf.linalg.eigh(gram)[0],
        tf.linalg.svd(x)[0],
        tf.linalg.inv(gram),
    )
    return [tf.add_n([tf.reduce_sum(tf.abs(part)) for part in parts])], {}
