"""Stress and faults that a shared server must survive, seen from outside. Needs TF 2.x with grpcio.

    python faults.py --berth CMD [NAME ...]   # starts CMD serve --device cpu --listen 127.0.0.1:0
    python faults.py --tensorflow [NAME ...]  # starts a tf.train.Server, which takes no flags

Each scenario has a fresh server, a time limit and a memory cap. It passes when its own checks hold,
the server is still alive, and a bystander session opened beforehand still has its variable's value.
CMD must exec, not fork. Scenarios about eviction are skipped for TensorFlow unless named: it has no
limit on the CPU to evict under. TensorFlow's server listens on every interface, unauthenticated, so
run it in a private network namespace:

    unshare -rn sh -c 'ip link set lo up && python faults.py --tensorflow'
"""

import argparse
import contextlib
import multiprocessing
import os
import pathlib
import re
import resource
import runpy
import shlex
import signal
import subprocess
import sys
import tempfile
import time

from scenarios import (  # noqa: F401 (they fill SCENARIOS)
    checkpoints,
    losses,
    malformed,
    memory,
    neighbours,
    pasted_logs,
    reports,
    sharing,
    wrong_results,
)
from scenarios.harness import (
    CAP_MIB,
    HERE,
    MIB,
    SCENARIOS,
    Server,
    background,
    describe,
    eventually,
    new_graph,
    require_equal,
    resident_mib,
)

# isort: split
# TensorFlow is imported after the scenarios have set its environment.
import numpy as np
import tensorflow.compat.v1 as tf


def play(case, server, link):
    """The client process: the bystander, then the scenario, then the bystander again."""
    os.setpgid(0, 0)
    try:
        with new_graph():
            value = np.arange(1000, dtype=np.float32)
            witness = tf.Variable(value, name="bystander")
            total, bystander = tf.assign_add(witness, value), server.start()
        bystander.run(total)
        if case.idle_timeout:  # A client that keeps stepping must outlive the timeout.
            background(eventually, lambda: bystander.run(witness) is None, case.seconds)
        server.baseline = resident_mib(server.pid)
        with new_graph():
            case.run(server)
        server.note("afterwards")
        require_equal("the bystander's variable", bystander.run(witness), 2 * value)
        link.send(("verdict", None))
    except Exception as error:
        link.send(("verdict", describe(error)))


def supervise(case, process, target, scratch):
    """Plays the scenario in a fork and watches both processes. Returns the fault, or None."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    server = Server(target, process.pid, scratch, case, sender)
    client = multiprocessing.get_context("fork").Process(target=play, args=(case, server, sender))
    client.start()
    sender.close()
    stage, deadline = "", time.monotonic() + case.seconds
    try:
        while time.monotonic() < deadline:
            if max(resident_mib(process.pid), resident_mib(client.pid)) > CAP_MIB:
                culprit = "server" if resident_mib(process.pid) > CAP_MIB else "client"
                return "%sthe %s grew past %d MiB" % (stage, culprit, CAP_MIB)
            kind, text = receiver.recv() if receiver.poll(0.05) else (None, None)
            if kind == "stage":
                stage = text + ": "
                continue
            if kind == "verdict":
                eventually(lambda: process.poll() is not None, 1 if text else 0.1)
            if process.poll() is not None:
                code = process.returncode
                return "%sthe server died (%s)" % (
                    stage,
                    signal.Signals(-code).name if code < 0 else "exit %d" % code,
                )
            if kind == "verdict":
                return text and stage + text
        return "%sstill running after %d s" % (stage, case.seconds)
    except EOFError:
        return stage + "the client process died"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(client.pid, signal.SIGKILL)
        client.kill()
        client.join()


def command(case, berth, scratch):
    if not berth:
        return [
            sys.executable,
            "-B",
            "-c",
            runpy.run_path(str(HERE.parents[1] / "bench" / "compare.py"))["TF_SERVER"],
        ]
    flags = [
        "serve",
        "--device",
        "cpu",
        "--listen",
        "127.0.0.1:0",
        "--storage",
        str(scratch / "storage"),
    ]
    if case.limit:
        flags += [
            "--memory-limit",
            str(case.limit * MIB),
            "--host-memory-limit",
            str(case.host_limit * MIB),
        ]
    if case.idle_timeout:
        flags += ["--session-idle-timeout", "%ds" % case.idle_timeout]
    return shlex.split(berth) + flags


def check(case, args):
    with tempfile.TemporaryDirectory() as directory:
        scratch = pathlib.Path(directory).resolve()
        (scratch / "storage").mkdir()
        with open(scratch / "stdout", "w") as stdout:
            process = subprocess.Popen(
                command(case, args.berth, scratch),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=None if args.verbose else subprocess.DEVNULL,
            )

        def announced():
            return re.search(
                r"listening on (grpc://127\.0\.0\.1:\d+)\s", (scratch / "stdout").read_text()
            )

        try:
            eventually(lambda: announced() or process.poll() is not None, 60)
            found = announced()
            return (
                supervise(case, process, found.group(1), scratch)
                if found
                else "the server did not start"
            )
        finally:
            process.kill()
            process.wait()


def main(cases):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    engine = parser.add_mutually_exclusive_group(required=True)
    engine.add_argument("--berth", metavar="CMD", help="the berth command, without `serve`")
    engine.add_argument("--tensorflow", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="show the server's log")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    unknown = set(args.names) - {case.run.__name__ for case in cases}
    if unknown:
        parser.error("no such scenario: " + ", ".join(sorted(unknown)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faults = []
    for case in cases:
        name = case.run.__name__
        if args.tensorflow and case.host_limit and not args.names:
            print("%-45s skip" % name, flush=True)
        elif not args.names or name in args.names:
            faults.append(check(case, args))
            print(
                "%-45s %s"
                % (name, "FAIL " + " ".join(faults[-1].split())[:200] if faults[-1] else "ok"),
                flush=True,
            )
    print("%d passed, %d failed" % (faults.count(None), len(faults) - faults.count(None)))
    sys.exit(1 if any(faults) or not faults else 0)


if __name__ == "__main__":
    main(SCENARIOS)
