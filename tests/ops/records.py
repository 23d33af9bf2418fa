"""Files and Example records for the cases that read them."""

import atexit
import gzip
import os
import shutil
import tempfile
import zlib

from tests.ops.differential import tf

_FOLDER = tempfile.mkdtemp(prefix="berth-records-")
atexit.register(shutil.rmtree, _FOLDER)


def write(name, data, compression=""):
    """Returns the path of a new file."""
    path = os.path.join(_FOLDER, name)
    with open(path, "wb") as file:
        file.write({"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}[compression](data))
    return path


def new_folder():
    return tempfile.mkdtemp(dir=_FOLDER)


def framed(records):
    """The bytes of a TFRecord file, as TensorFlow writes it."""
    path = os.path.join(_FOLDER, "framing")
    with tf.python_io.TFRecordWriter(path) as writer:
        for record in records:
            writer.write(record)
    with open(path, "rb") as file:
        return file.read()


def _feature(values):
    kinds = {bytes: "bytes_list", float: "float_list", int: "int64_list"}
    return tf.train.Feature(**({kinds[type(values[0])]: {"value": values}} if values else {}))


def _features(features):
    return tf.train.Features(feature={key: _feature(values) for key, values in features.items()})


def example(**features):
    return tf.train.Example(features=_features(features)).SerializeToString()


def sequence_example(context, **lists):
    record = tf.train.SequenceExample(context=_features(context))
    for key, steps in lists.items():
        record.feature_lists.feature_list[key].feature.extend(map(_feature, steps))
    return record.SerializeToString()


EXAMPLES = [
    example(label=[3], point=[0.5, 1.5], words=[b"a", b"b"], ids=[1, 2, 3, 4]),
    example(label=[-1], words=[], unused=[1]),
    example(label=[2**40], point=[2.0, -1.0], words=[b"c"], ids=[5, 6]),
]

FEATURES = {
    "label": tf.FixedLenFeature([], tf.int64),
    "point": tf.FixedLenFeature([2, 1], tf.float32, [[7.0], [8.0]]),
    "words": tf.VarLenFeature(tf.string),
}
