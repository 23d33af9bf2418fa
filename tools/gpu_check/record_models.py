"""Records the benchmark's models, and a fragmented heap, with TensorFlow's results."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

import models  # noqa: F401 (adds its workloads)
import workloads
from recording import Recording
from sizes import SIZES

STEPS = 5  # The last two run as CUDA graphs.

# Inputs that repeat after this many elements take no room in a recording.
PERIOD = 4093


def field(number: int, data: bytes) -> bytes:
    """A field of a message for which TensorFlow has no Python class."""
    length, prefix = len(data), b""
    while length > 127:
        prefix += bytes([length & 127 | 128])
        length >>= 7
    return bytes([number << 3 | 2]) + prefix + bytes([length]) + data


def named(tensor: tf.Tensor, value: Any) -> bytes:
    proto = tf.make_tensor_proto(np.asarray(value, tensor.dtype.as_numpy_dtype))
    return field(1, tensor.name.encode()) + field(2, proto.SerializeToString())


class RecordedSession:
    """Runs the default graph in TensorFlow, and writes down the calls that a server would get."""

    handles = itertools.count()

    def __init__(self, recording: Recording) -> None:
        initializer = tf.global_variables_initializer()
        self._recording, self._session = recording, tf.Session()
        self._handle = field(1, str(next(self.handles)).encode())
        graph = tf.get_default_graph().as_graph_def().SerializeToString(deterministic=True)
        recording.add("CreateSession 0", field(1, graph), self._handle)
        self.run([initializer], {})

    def run(self, wanted: list[Any], feeds: workloads.Feeds, timed: bool = False) -> None:
        request = self._handle + b"".join(field(2, named(*feed)) for feed in feeds.items())
        response = b""
        for x, value in zip(wanted, self._session.run(wanted, feeds), strict=True):
            is_target = isinstance(x, tf.Operation)
            request += field(4 if is_target else 3, x.name.encode())
            response += b"" if is_target else field(1, named(x, value))
        self._recording.add("RunStep 0" + " timed" * timed, request, response)

    def close(self) -> None:
        self._session.close()
        self._recording.add("CloseSession 0", self._handle)


def repetitive(value: Any) -> Any:
    return np.resize(np.ravel(value)[:PERIOD], np.shape(value))


def record_model(name: str, size: str, recording: Recording) -> None:
    """Ends with the size of each of the optimizer's variables, which hold the gradients."""
    wanted, feeds = workloads.WORKLOADS[name](**SIZES[size][name])
    batches = itertools.repeat(feeds) if isinstance(feeds, dict) else feeds
    weights = {variable.name for variable in tf.trainable_variables()}
    slots = [v for v in tf.global_variables() if v.name not in weights and v.shape.rank]
    sizes = [tf.stack([tf.sqrt(tf.reduce_mean(tf.square(v))) for v in slots])] if slots else []
    recording.tolerate(1e-3, "largest")
    session = RecordedSession(recording)
    for step in range(STEPS):
        batch = {x: repetitive(value) for x, value in next(batches).items()}
        session.run(wanted, {**batch, **workloads.decayed_rate(step)}, timed=step == 0)
    if sizes:
        recording.tolerate(2e-2, "largest")  # Rounding flips ReLUs, and so moves deep gradients.
        session.run(sizes, {})
    session.close()


def record_compaction(recording: Recording) -> None:
    """Small holes between large variables, and then a variable that needs nearly all of them."""
    recording.tolerate(1e-6, "largest")

    def holding(kib: int, seed: int) -> tuple[RecordedSession, list[Any]]:
        with tf.Graph().as_default():
            sample = tf.Variable(tf.random_uniform([256 * kib], seed=seed))[::997]
            return RecordedSession(recording), [sample]

    sessions = [holding(6144 if i % 2 else 256, i + 1) for i in range(16)]
    for session, _ in sessions[::2]:
        session.close()
    for session, sample in [*sessions[1::2], holding(2560, 99)]:
        session.run(sample, {})
        session.close()


def record(name: str, size: str, folder: Path) -> None:
    tf.disable_v2_behavior()
    recording = Recording()
    with tf.Graph().as_default():
        if name == "compaction":
            record_compaction(recording)
        else:
            record_model(name, size, recording)
    recording.save(folder, name)
