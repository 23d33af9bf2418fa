"""Runs the suites of tests/suites.py, and ends with the count of all their tests."""

import argparse
import contextlib
import fnmatch
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from typing import List, NamedTuple, Optional, Sequence

from tests.harness.server import BERTH, ROOT, Server
from tests.harness.suite import Suite
from tests.suites import SUITES

PLAIN_COUNT = re.compile(r"(\d+) passed, (\d+) failed")
BAZEL_COUNT = re.compile(r"Test cases: finished with (\d+) passing.* and (\d+) failing")
MAX_CAUSES_REPEATED = 10


class Count(NamedTuple):
    passed: int
    failed: int
    causes: Sequence[str] = ()  # The lines of output that tell of failures.


def command_of(suite: Suite, server: Optional[Server], scratch: str) -> List[str]:
    target = server.target if server else ""
    words = [
        word.format(target=target, berth=BERTH, scratch=scratch)
        for word in shlex.split(suite.command)
    ]
    if not suite.python:
        return words
    env = subprocess.check_output(["tools/env-path", suite.python], text=True).strip()
    return [f"{env}/bin/python", "-B", *words]


def run_and_count(command: Sequence[str], suite: Suite) -> Count:
    """Shows the command's output. A failing exit status always counts as a failure."""
    count = None
    causes = []
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONWARNINGS": "ignore", **suite.env},
    ) as process:
        for line in process.stdout or ():
            print("  |", line, end="", flush=True)
            found = PLAIN_COUNT.match(line) or BAZEL_COUNT.match(line)
            count = Count(int(found[1]), int(found[2])) if found else count
            if "FAIL" in line:
                causes.append(line.rstrip())
    if process.returncode == 0:
        return count or Count(1, 0)
    count = count or Count(0, 0)
    return Count(count.passed, max(count.failed, 1), causes)


def fault_of(server: Server, suite: Suite) -> Optional[str]:
    if server.process.poll() is not None:
        return f"the server died ({server.process.returncode}):\n{server.log()[-4000:]}"
    peak = server.peak_resident_bytes()
    if suite.resident_limit and peak > suite.resident_limit:
        return f"the server's resident memory reached {peak} bytes, over {suite.resident_limit}"
    return None


def run_suite(suite: Suite, scratch: str) -> Count:
    if suite.needs:
        subprocess.run(["tools/bazel", "build", *suite.needs], check=True, capture_output=True)
    with contextlib.ExitStack() as stack:
        server = None
        if suite.serve is not None:
            server = stack.enter_context(Server(*shlex.split(suite.serve), env=suite.env))
        count = run_and_count(command_of(suite, server, scratch), suite)
        fault = server and fault_of(server, suite)
    if not fault:
        return count
    print("  FAIL", fault)
    return Count(count.passed, count.failed + 1, [fault.splitlines()[0], *count.causes])


def run_reporting(suite: Suite, scratch: str) -> Count:
    print("==", suite.name, flush=True)
    start = time.monotonic()
    try:
        count = run_suite(suite, scratch)
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        print("  FAIL could not start:", error, (getattr(error, "stderr", None) or b"").decode())
        count = Count(0, 1)
    print(f"  {'FAIL' if count.failed else 'ok'} in {time.monotonic() - start:.0f} s", flush=True)
    return count


def matches(suite: Suite, pattern: str) -> bool:
    return any(fnmatch.fnmatchcase(suite.name, p) for p in (pattern, pattern + "/*"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/test", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="SUITE", help="such as unit or '*/cpu/*'")
    parser.add_argument("--sanitizers", action="store_true", help="also run the sanitized suites")
    parser.add_argument("--list", action="store_true", help="print the names of the suites")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not any(matches(suite, pattern) for suite in SUITES):
            parser.error(f"no suite matches {pattern}; --list shows them")
    if args.patterns:
        chosen = [s for s in SUITES if any(matches(s, pattern) for pattern in args.patterns)]
    else:
        usual = [s for s in SUITES if not s.on_request and (args.sanitizers or not s.sanitized)]
        chosen = SUITES if args.list else usual
    if args.list:
        print("\n".join(suite.name for suite in chosen))
        return 0

    # Builds the command now, so that no suite's clock runs during a build.
    subprocess.run([BERTH, "--version"], check=False)
    with tempfile.TemporaryDirectory() as scratch:
        counts = {suite.name: run_reporting(suite, scratch) for suite in chosen}
    failures = {name: count for name, count in counts.items() if count.failed}
    for name, count in failures.items():
        print(f"{name} failed", *count.causes[:MAX_CAUSES_REPEATED], sep="\n  | ")
    passed = sum(count.passed for count in counts.values())
    print(f"{passed} passed, {sum(count.failed for count in failures.values())} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
