"""Writes what the fuzzers start from into a folder: the graph of each op case, and NumPy files.

In a graph, a constant with the attribute `_fed` was a fed placeholder. Each node of the op `_Step`
is a step, whose inputs are its fetches and targets; one with `_alone` needs no earlier step.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np
from tensorflow.python.util import nest

from tests.ops.differential import Trial
from tests.ops.run import selected
from tests.ops.sessions import choose_dialect, tf

LARGEST_GRAPH_BYTES = 2**20


class Recorder(Trial):
    """Notes the steps of a case, and runs only those whose results it may look at."""

    def __init__(self):
        super().__init__("")
        self.steps = []
        self.feeds = {}

    def note(self, fetches, feed, alone):
        self.feeds.update(self._feed(fetches, feed))
        flat = nest.flatten(fetches, expand_composites=True)
        names = [
            "^" * isinstance(fetch, tf.Operation) + fetch.name
            for fetch in flat
            if fetch is not None
        ]
        self.steps.append((names, alone))

    def check(self, fetches, tolerance=None):
        self.note(fetches, None, alone=True)

    def on_target(self, fetches, feed=None):
        self.note(fetches, feed, alone=False)
        return super().on_target(fetches, feed)

    def _both(self, fetches, feed):
        self.note(fetches, feed, alone=False)
        try:
            outcome = self.oracle.run(fetches, self._feed(fetches, feed))
        except tf.errors.OpError as error:
            outcome = error
        return outcome, outcome

    def graph(self):
        graph = tf.get_default_graph().as_graph_def()
        nodes = {node.name: node for node in graph.node}
        for tensor, value in self.feeds.items():
            if tensor.op.type == "Placeholder":
                node = nodes[tensor.op.name]
                node.op = "Const"
                node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, tensor.dtype))
                node.attr["_fed"].b = True
        for number, (names, alone) in enumerate(self.steps):
            step = graph.node.add(name=f"_step_{number}", op="_Step", input=names)
            if alone:
                step.attr["_alone"].b = True
        return graph


def iterator_that_its_dataset_captures():
    with tf.Graph().as_default(), contextlib.closing(Recorder()) as recorder:
        iterator = tf.data.Iterator.from_structure(tf.int64, [])
        dataset = tf.data.Dataset.range(3).map(lambda x: x + iterator.get_next())
        recorder.check(iterator.make_initializer(dataset))
        return recorder.graph()


def write_graphs(folder):
    for number, case in enumerate(selected([])):
        choose_dialect(case.v2)
        with tf.Graph().as_default(), contextlib.closing(Recorder()) as recorder:
            # A case may expect what only Berth does. Its steps so far are still a seed.
            with contextlib.suppress(Exception):
                case.build(recorder)
            with contextlib.suppress(TypeError, ValueError, AttributeError):
                graph = recorder.graph()
                if recorder.steps and graph.ByteSize() <= LARGEST_GRAPH_BYTES:
                    (folder / f"{number:04}.pb").write_bytes(graph.SerializeToString())
    (folder / "cycle.pb").write_bytes(iterator_that_its_dataset_captures().SerializeToString())


def write_arrays(folder):
    values = np.arange(24).reshape(2, 3, 4)
    for number, dtype in enumerate(["?", "u1", ">i2", "<i8", "<f2", ">f4", "<f8", "S3", "<U2"]):
        array = values.astype(dtype)
        np.save(folder / f"c{number}.npy", array)
        np.save(folder / f"f{number}.npy", np.asfortranarray(array))
    np.save(folder / "scalar.npy", np.float32(1))
    np.savez(folder / "plain.npz", x=values, y=np.float32([1, 2]))
    np.savez_compressed(folder / "compressed.npz", x=values, y=np.zeros(500))


def main():
    for name, write in ("graphs", write_graphs), ("arrays", write_arrays):
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        write(folder)


if __name__ == "__main__":
    main()
