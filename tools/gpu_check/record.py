"""Writes recordings/: training runs for check.py to replay where there is no TensorFlow.

PYTHONPATH=bench "$(tools/env-path tf-2.19)/bin/python" tools/gpu_check/record.py
"""

import gzip
from functools import partial
from pathlib import Path
from typing import Any, Callable

import tensorflow.compat.v1 as tf
from tensorflow.core.framework import tensor_pb2

import workloads
from sizes import SIZES

TRAINING_STEPS = 5  # The last two run as CUDA graphs.


def embeddings(batch: int, words: int, width: int) -> workloads.Step:
    """Random lookups, dropout, a sort, and sparse updates."""
    feeds: workloads.Feeds = {}
    ids = tf.random_uniform([batch, 6], maxval=words, dtype=tf.int32, seed=1)
    vectors = tf.nn.embedding_lookup(workloads.weight("table", words, width), ids)
    mixed = tf.reshape(tf.cumsum(tf.nn.dropout(vectors, rate=0.25, seed=2), axis=1), [batch, -1])
    strongest = tf.nn.top_k(mixed + workloads.fed(feeds, batch, 6 * width), 20).values
    return workloads.classify(workloads.dense("out", strongest, 10)), feeds


def delimited(data: bytes) -> bytes:
    """`data` behind its length as a varint."""
    length, prefix = len(data), b""
    while length > 127:
        prefix += bytes([length & 127 | 128])
        length >>= 7
    return prefix + bytes([length]) + data


def field(number: int, data: bytes) -> bytes:
    return bytes([number << 3 | 2]) + delimited(data)


def request(wanted: list[Any], feeds: workloads.Feeds) -> bytes:
    """A RunStepRequest, for which TensorFlow has no Python class. Its feeds have no values."""
    fields = []
    for x in feeds:
        shaped = tensor_pb2.TensorProto(
            dtype=x.dtype.as_datatype_enum, tensor_shape=x.shape.as_proto()
        )
        fields.append(field(2, field(1, x.name.encode()) + field(2, shaped.SerializeToString())))
    fields += [field(4 if isinstance(x, tf.Operation) else 3, x.name.encode()) for x in wanted]
    return b"".join(fields)


def record(build: Callable[[], workloads.Step], path: Path) -> None:
    """The last step fetches every variable. Adam's hold the gradients."""
    with tf.Graph().as_default() as graph:
        wanted, feeds = build()
        step = request(wanted, feeds if isinstance(feeds, dict) else next(feeds))
        first = request([tf.global_variables_initializer()], {})
        last = request([variable.value() for variable in tf.global_variables()], {})
    definition = graph.as_graph_def().SerializeToString(deterministic=True)
    messages = [definition, first, *[step] * TRAINING_STEPS, last]
    path.write_bytes(gzip.compress(b"".join(map(delimited, messages)), mtime=0))


def main() -> None:
    tf.disable_v2_behavior()
    for size, models in SIZES.items():
        directory = Path(__file__).parent / "recordings" / size
        directory.mkdir(parents=True, exist_ok=True)
        for name, arguments in models.items():
            build = embeddings if name == "embeddings" else getattr(workloads, name)
            record(partial(build, **arguments), directory / f"{name}.steps.gz")


if __name__ == "__main__":
    main()
