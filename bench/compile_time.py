"""How a first step's time, which is mostly compilation, grows with ten times the nodes.

PYTHONPATH=. "$(tools/env-path tf-2.19)/bin/python" bench/compile_time.py
"""

import statistics
import time
from typing import Callable, Dict, Tuple

import tensorflow.compat.v1 as tf

from tests.harness.server import Server

import workloads

ROUNDS = 3


def residual_layers(count: int) -> workloads.Step:
    feeds: workloads.Feeds = {}
    x = workloads.fed(feeds, 4, 16)
    for layer in range(count):
        x += tf.nn.relu(workloads.dense(f"layer{layer}", x, 16))
    return workloads.classify(x), feeds


def conditionals(count: int) -> workloads.Step:
    feeds: workloads.Feeds = {}
    x = workloads.fed(feeds, 16) * workloads.weight("w", 16)
    for _ in range(count):
        x = tf.cond(tf.reduce_sum(x) > 0, lambda x=x: tf.tanh(x), lambda x=x: x * 0.5)
    return workloads.train(tf.reduce_sum(x)), feeds


MODELS: Dict[str, Callable[[int], workloads.Step]] = {
    "unrolled GRU": workloads.gru_unrolled,
    "residual layers": residual_layers,
    "conditionals": conditionals,
}


def first_step(build: Callable[[int], workloads.Step], size: int) -> Tuple[int, float]:
    """The graph's nodes, and the seconds of its first step on a new server."""
    times = []
    with tf.Graph().as_default() as graph:
        fetches, feeds = build(size)
        initialize = tf.global_variables_initializer()
        for _ in range(ROUNDS):
            with Server("--device", "cpu") as server, tf.Session(server.target) as session:
                session.run(initialize)
                start = time.perf_counter()
                session.run(fetches, feeds)
                times.append(time.perf_counter() - start)
    return len(graph.get_operations()), statistics.median(times)


def main() -> None:
    tf.disable_v2_behavior()
    for name, build in MODELS.items():
        (few, short), (many, long) = first_step(build, 30), first_step(build, 300)
        print(
            f"{name}: {few} nodes in {short * 1e3:.0f} ms, {many} in {long * 1e3:.0f} ms:"
            f" {many / few:.1f} times the nodes, {long / short:.1f} times as long"
        )


if __name__ == "__main__":
    main()
