"""Shards of Examples are interleaved, parsed, augmented, bucketed by length and trained on."""

import numpy as np

from common import cross_entropy, dense, minimize, tf

GROUP = "wider"
VERSIONS = ("1.14", "2.19")
V2 = True
TOLERANCE = 5e-4


def write_shard(env, path):
    def integers(numbers):
        return tf.train.Feature(int64_list=tf.train.Int64List(value=numbers))

    with tf.io.TFRecordWriter(path, tf.io.TFRecordOptions("GZIP")) as writer:
        for length in env.integers(6, 7):
            pixels = env.integers(256, 6, 6, 3).astype(np.uint8).tobytes()
            fields = {
                "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[pixels])),
                "caption": integers(env.integers(9, length + 1) + 1),
                "label": integers([length % 3]),
            }
            example = tf.train.Example(features=tf.train.Features(feature=fields))
            writer.write(example.SerializeToString())


def parse(record):
    fields = tf.io.parse_single_example(
        record,
        {
            "image": tf.io.FixedLenFeature([], tf.string),
            "caption": tf.io.VarLenFeature(tf.int64),
            "label": tf.io.FixedLenFeature([], tf.int64, -1),
        },
    )
    image = tf.reshape(tf.io.decode_raw(fields["image"], tf.uint8), [6, 6, 3])
    image = tf.image.flip_left_right(tf.image.convert_image_dtype(image, tf.float32))
    image = tf.image.adjust_saturation(tf.image.adjust_contrast(image, 1.2), 0.8)
    image = tf.image.resize_images(tf.image.resize_image_with_crop_or_pad(image, 8, 5), [4, 4])
    return image, tf.sparse.to_dense(fields["caption"]), fields["label"]


def run(env):
    for shard in range(2):
        write_shard(env, env.path("train-%d.tfrecord" % shard))
    dataset = tf.data.Dataset.list_files(env.path("train-*"), shuffle=False)
    dataset = dataset.interleave(lambda path: tf.data.TFRecordDataset(path, "GZIP"), 2)
    dataset = dataset.map(parse).filter(lambda image, caption, label: tf.size(caption) < 6).cache()
    dataset = dataset.apply(
        tf.data.experimental.bucket_by_sequence_length(
            lambda image, caption, label: tf.size(caption), [3], [3, 2]
        )
    )
    images, captions, labels = tf.data.make_one_shot_iterator(dataset.repeat()).get_next()
    words = tf.reduce_mean(tf.gather(tf.get_variable("words", [10, 4]), captions), 1)
    logits = dense(tf.concat([tf.reshape(images, [-1, 48]), words], 1), 3, "classes")
    loss = tf.reduce_mean(cross_entropy(labels, logits))
    step = minimize(tf.train.AdagradOptimizer(0.05), loss)
    sess = env.start()
    return {"batches": [sess.run([images, captions, loss, step])[:3] for _ in range(8)]}
