"""Where a step's time goes on a Berth server: python breakdown.py WORKLOAD ...

Gives the time of a step, of its products and convolutions, and of its other instructions. Each
instruction's is its median over several traced steps, which adds about a microsecond to it.
"""

import statistics
import sys
import time
from typing import Any, Dict, List, Tuple

import tensorflow.compat.v1 as tf

from tests.harness.server import Server

import models  # noqa: F401 (adds its workloads)
import weak_spots  # noqa: F401
from workloads import WORKLOADS

STEPS = 9


def traced(session: Any, fetches: List[Any], feeds: Any) -> List[Tuple[str, float]]:
    """The op and the milliseconds of each instruction."""
    metadata = tf.RunMetadata()
    session.run(fetches, feeds, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    return [
        (node.timeline_label.split(" = ")[1].split("(")[0], node.all_end_rel_micros / 1e3)
        for device in metadata.step_stats.dev_stats
        for node in device.node_stats
    ]


def measure(name: str, target: str) -> Dict[str, float]:
    fetches, feeds = WORKLOADS[name]()
    if not isinstance(feeds, dict):
        feeds = next(feeds)
    steps, traces = [], []
    with tf.Session(target) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            traces.append(traced(session, fetches, feeds))
            start = time.perf_counter()
            session.run(fetches, feeds)
            steps.append((time.perf_counter() - start) * 1e3)
    parts = {"step": statistics.median(steps), "products": 0.0, "other": 0.0}
    for runs in zip(*traces):
        is_product = "MatMul" in runs[0][0] or "Conv" in runs[0][0]
        parts["products" if is_product else "other"] += statistics.median(ms for _, ms in runs)
    return parts


def main() -> None:
    tf.disable_v2_behavior()
    with Server("--device", "cpu") as server:
        for name in sys.argv[1:]:
            with tf.Graph().as_default():
                parts = measure(name, server.target)
            print(f"{name:<20}" + "".join(f"{part:>10} {ms:7.1f} ms" for part, ms in parts.items()))


if __name__ == "__main__":
    main()
