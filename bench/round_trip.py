"""A 64 MiB tensor to a server and back: Berth's Python client beside TensorFlow's with its server.

TensorFlow's server listens on every interface, unauthenticated, so run this in a private network
namespace, with TensorFlow 2 and the client both importable:

    unshare -rn sh -c 'ip link set lo up && PYTHONPATH=client/python python bench/round_trip.py'
"""

import argparse
import contextlib
import re
import shlex
import statistics
import subprocess
import sys
import time
from typing import Dict, Iterator, List

import berth

from compare import TF_SERVER


@contextlib.contextmanager
def serving(command: List[str]) -> Iterator[str]:
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            found = (re.search(r"listening on (grpc://\S+)", line) for line in server.stdout or ())
            target = next((match.group(1) for match in found if match), None)
            yield target or sys.exit(f"{command[0]} did not start")
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--berth", default="tools/berth serve --device cpu --listen 127.0.0.1:0")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()

    import numpy as np
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [4096, 4096])
        y = -x
    value = np.random.default_rng(0).random((4096, 4096), np.float32)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        theirs = enter(serving([sys.executable, "-c", TF_SERVER]))
        ours = enter(serving(shlex.split(args.berth)))
        sessions = {
            "TensorFlow's client, TensorFlow's server": enter(tf.Session(theirs, graph)),
            "TensorFlow's client, Berth's server": enter(tf.Session(ours, graph)),
            "Berth's client, Berth's server": enter(berth.Session(ours, graph)),
        }
        # They take turns, so that drift hits all alike. The first round warms up.
        times: Dict[str, List[float]] = {name: [] for name in sessions}
        for _ in range(args.rounds + 1):
            for name, session in sessions.items():
                start = time.perf_counter()
                result = session.run(y, {x: value})
                times[name].append((time.perf_counter() - start) * 1e3)
                if not np.array_equal(result, -value):
                    sys.exit(f"{name}: the result is wrong")
                del result

    print(f"{'':42}{'median ms':>10}{'least':>8}{'most':>8}{'speed-up':>10}")
    base = statistics.median(next(iter(times.values()))[1:])
    for name, (_, *taken) in times.items():
        median = statistics.median(taken)
        print(f"{name:42}{median:10.1f}{min(taken):8.1f}{max(taken):8.1f}{base / median:9.2f}x")


if __name__ == "__main__":
    main()
