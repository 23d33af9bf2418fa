"""The parsers of Example and SequenceExample records."""

import gzip
import zlib

import numpy as np

from tests.ops.harness import ALL_CLIENTS, case, tf
from tests.ops.records import EXAMPLES, FEATURES, example, sequence_example

SEQUENCES = [
    sequence_example({"label": [1], "words": [b"x"]}, xy=[[1.0, 2.0]] * 3, tags=[[1], [], [2, 3]]),
    sequence_example({"label": [2]}, xy=[[3.0, 4.0]], extra=[[b"e"]]),
]
LISTS = {
    "xy": tf.FixedLenSequenceFeature([2], tf.float32),
    "extra": tf.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    "tags": tf.VarLenFeature(tf.int64),
}


def by_key(*groups):
    """TensorFlow 1.1 does not flatten dictionaries."""
    return [group[key] for group in groups for key in sorted(group)]


@case(clients=ALL_CLIENTS)
def examples(t):
    t.check(by_key(tf.parse_example(t.input(EXAMPLES, object), FEATURES)))
    for record in EXAMPLES:
        t.check(by_key(tf.parse_single_example(t.input(record, object), FEATURES)))
    for record, phrase in (
        (example(point=[1.0, 2.0]), "is required"),
        (example(label=[1, 2]), "values != expected"),
        (example(label=[1.0]), "Data types"),
        (b"\x0a\x7fjunk", "Could not parse"),
    ):
        t.error(by_key(tf.parse_example(t.input([record], object), FEATURES)), match=phrase)


@case(clients=["1.14", "2.19"])
def padded_features(t):
    for shape in ([], [2]):
        ids = {"ids": tf.FixedLenSequenceFeature(shape, tf.int64, True, -1)}
        t.check(tf.parse_example(t.input(EXAMPLES, object), ids))
        t.check(tf.parse_example(t.input(np.array([], object)), dict(FEATURES, **ids)))
        t.check(tf.parse_single_example(t.input(EXAMPLES[0], object), ids))


@case(clients=ALL_CLIENTS)
def single_sequences(t):
    for record in SEQUENCES:
        t.check(by_key(*tf.parse_single_sequence_example(t.input(record, object), FEATURES, LISTS)))
    for lists in ({}, {"xy": [[1.0]]}, {"xy": [[1, 2]]}):
        record = t.input(sequence_example({"label": [1]}, **lists), object)
        t.error(by_key(*tf.parse_single_sequence_example(record, FEATURES, LISTS)), match="xy")


@case(clients=["1.14", "2.19"])
def sequences(t):
    t.check(tf.io.parse_sequence_example(t.input(SEQUENCES, object), FEATURES, LISTS))


@case
def ragged_features(t):
    def parts(features):
        return tf.nest.flatten(features, expand_composites=True)

    words = {"words": tf.io.RaggedFeature(tf.string, row_splits_dtype=tf.int32)}
    tags = {"tags": tf.io.RaggedFeature(tf.int64)}
    t.check(parts(tf.io.parse_example(t.input(EXAMPLES, object), words)))
    t.check(parts(tf.io.parse_single_example(t.input(EXAMPLES[0], object), words)))
    t.check(parts(tf.io.parse_sequence_example(t.input(SEQUENCES, object), words, tags)))
    t.check(parts(tf.io.parse_single_sequence_example(t.input(SEQUENCES[0], object), words, tags)))


@case
def examples_from_json(t):
    json = '{"features": {"feature": {"a": {"bytesList": {"value": ["aGk="]}}}}}'
    t.check(t.op("DecodeJSONExample", np.array([[json, "{}"]], object)))
    t.error(t.op("DecodeJSONExample", np.array(["{]"], object)), match="parsing JSON")


@case
def compressed_strings(t):
    plain = [b"text" * 50000, b""]
    for name, compress in ("ZLIB", zlib.compress), ("GZIP", gzip.compress), ("", bytes):
        packed = np.array([compress(text) for text in plain], object)
        t.check(t.op("DecodeCompressed", packed, compression_type=name))
    t.error(t.op("DecodeCompressed", np.array(plain[:1], object), compression_type="ZLIB"))


@case(clients=["1.14", "2.19"])
def errors_name_the_record(t):
    records = t.input([example(size=[1]), example(size=[1, 2])], object)
    for feature, fault in [
        ({"size": tf.io.FixedLenFeature([], tf.int64)}, "Name: second, Key: size, Index: 1."),
        ({"mass": tf.io.FixedLenFeature([], tf.float32)}, "Name: first, Feature: mass"),
    ]:
        t.error(
            tf.io.parse_example(records, feature, example_names=["first", "second"]), match=fault
        )
