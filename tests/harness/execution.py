"""Runs one suite within its time limit, and counts its tests."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import List, NamedTuple, Optional, Tuple

from tests.harness.server import BERTH, ROOT, Server, environment
from tests.harness.suite import Suite

PLAIN_COUNT = re.compile(r"(\d+) passed, (\d+) failed")
BAZEL_COUNT = re.compile(r"Test cases: finished with (\d+) passing.* and (\d+) failing")

# Once set, running suites are ended and no other starts.
interrupted = threading.Event()


class Outcome(NamedTuple):
    passed: int
    failed: int
    lines: List[str]


def command_of(suite: Suite, server: Optional[Server], scratch: Path) -> List[str]:
    target = server.target if server else ""
    words = [
        word.format(target=target, berth=BERTH, scratch=scratch)
        for word in shlex.split(suite.command)
    ]
    return [f"{environment(suite.python)}/bin/python", "-B", *words] if suite.python else words


def run_command(command: List[str], suite: Suite) -> Tuple[Optional[int], List[str]]:
    """The exit status, or None if time ran out, and the output. Ends all that it started."""
    # A file, since a stray child could keep a pipe open for ever.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONWARNINGS": "ignore", **suite.env},
            start_new_session=True,
        )
        deadline = time.monotonic() + suite.seconds
        while process.poll() is None and time.monotonic() < deadline and not interrupted.wait(0.1):
            pass
        status = process.poll()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        output.seek(0)
        return status, output.read().splitlines()


def fault_of(server: Server, suite: Suite) -> Optional[str]:
    if server.process.poll() is not None:
        return f"the server died ({server.process.returncode}):\n{server.log()[-4000:]}"
    peak = server.peak_resident_bytes()
    if suite.resident_limit and peak > suite.resident_limit:
        return f"the server's resident memory reached {peak} bytes, over {suite.resident_limit}"
    return None


def execute(suite: Suite, scratch: Path) -> Outcome:
    """A failing exit status always counts as a failure."""
    try:
        with contextlib.ExitStack() as stack:
            server = None
            if suite.serve is not None:
                server = stack.enter_context(Server(*shlex.split(suite.serve), env=suite.env))
            status, lines = run_command(command_of(suite, server, scratch), suite)
            fault = fault_of(server, suite) if server else None
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        return Outcome(0, 1, f"FAIL could not start: {error}".splitlines())
    if status is None:
        fault = f"it had not finished after {suite.seconds} s"
    passed, failed = int(status == 0), 0
    for line in lines:
        found = PLAIN_COUNT.match(line) or BAZEL_COUNT.match(line)
        if found:
            passed, failed = int(found[1]), int(found[2])
    if fault:
        return Outcome(passed, failed + 1, lines + f"FAIL {fault}".splitlines())
    return Outcome(passed, max(failed, int(status != 0)), lines)
