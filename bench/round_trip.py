"""One float, and 64 MiB, to a server and back: Berth's clients beside TensorFlow's with its server.

TensorFlow's server listens on every interface, unauthenticated, so run this in a private network
namespace, with TensorFlow 2 and the Python client both importable:

    tools/bazel build //bench:negate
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
from functools import partial
from typing import Any, Callable, Dict, Iterator, List

import berth
import numpy as np
import tensorflow.compat.v1 as tf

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


def time_python(session: Any, elements: int, steps: int) -> float:
    value = np.ones(elements, np.float32)
    start = time.perf_counter()
    for _ in range(steps):
        if session.run("y:0", {"x:0": value})[-1] != -1:
            sys.exit("the result is wrong")
    return (time.perf_counter() - start) * 1e3 / steps


def time_cpp(negate: "subprocess.Popen[str]", elements: int, steps: int) -> float:
    assert negate.stdout
    print(elements, steps, file=negate.stdin, flush=True)
    return float(negate.stdout.readline())


def compare(title: str, timers: Dict[str, Callable[[], float]], rounds: int) -> None:
    """They take turns, so that drift hits all alike. The first round warms up."""
    times = [{name: timer() for name, timer in timers.items()} for _ in range(rounds + 1)][1:]
    print(f"{title:42}{'median ms':>10}{'least':>9}{'most':>9}{'speed-up':>10}")
    base = statistics.median(row[next(iter(timers))] for row in times)
    for name in timers:
        taken = [row[name] for row in times]
        median = statistics.median(taken)
        print(f"{name:42}{median:10.3f}{min(taken):9.3f}{max(taken):9.3f}{base / median:9.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--berth", default="tools/berth serve --device cpu --listen 127.0.0.1:0")
    parser.add_argument("--negate", default="bazel-bin/bench/negate")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()

    with tf.Graph().as_default() as graph:
        tf.negative(tf.placeholder(tf.float32, [None], "x"), "y")
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        theirs = enter(serving([sys.executable, "-c", TF_SERVER]))
        ours = enter(serving(shlex.split(args.berth)))
        sessions = {
            "TensorFlow's client, TensorFlow's server": enter(tf.Session(theirs, graph)),
            "TensorFlow's client, Berth's server": enter(tf.Session(ours, graph)),
            "Berth's Python client": enter(berth.Session(ours, graph)),
        }
        pipe = subprocess.PIPE
        negate = enter(subprocess.Popen([args.negate, ours], stdin=pipe, stdout=pipe, text=True))
        for title, size in {"One float": (1, 200), "64 MiB": (2**24, 1)}.items():
            timers: Dict[str, Callable[[], float]] = {
                name: partial(time_python, session, *size) for name, session in sessions.items()
            }
            timers["Berth's C++ client"] = partial(time_cpp, negate, *size)
            compare(title, timers, args.rounds)


if __name__ == "__main__":
    main()
