"""Runs the suites of tests/suites.py, and ends with the count of all their tests.

Without a pattern, it skips each suite that has passed before with the same inputs.
"""

import argparse
import fnmatch
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Dict, List

from tests.harness.execution import Outcome, execute, interrupted
from tests.harness.history import History
from tests.harness.server import BERTH
from tests.harness.suite import Suite
from tests.suites import SUITES

MAX_CAUSES_REPEATED = 10


def matches(suite: Suite, pattern: str) -> bool:
    return any(fnmatch.fnmatchcase(suite.name, p) for p in (pattern, pattern + "/*"))


def run_reporting(suite: Suite, history: History, may_skip: bool) -> Outcome:
    if interrupted.is_set():
        return Outcome(0, 1, ["FAIL interrupted"])
    passed = history.passed_tests(suite) if may_skip else None
    if passed is not None:
        print(f"== {suite.name}: ok before, and its inputs have not changed\n", end="", flush=True)
        return Outcome(passed, 0, [])
    start = time.monotonic()
    outcome = execute(suite, history.scratch)
    history.note(suite, outcome.passed, outcome.failed)
    verdict = f"{'FAIL' if outcome.failed else 'ok'} in {time.monotonic() - start:.0f} s"
    report = "\n  | ".join([f"== {suite.name}: {verdict}", *outcome.lines])
    print(report + "\n", end="", flush=True)  # In one write, so that reports do not mix.
    return outcome


def run_all(suites: List[Suite], jobs: int, may_skip: bool) -> Dict[str, Outcome]:
    history = History()
    started: Dict[str, Future[Outcome]] = {}

    def run(suite: Suite, earlier: List[Future[Outcome]]) -> Outcome:
        wait(earlier)
        return run_reporting(suite, history, may_skip)

    with ThreadPoolExecutor(jobs) as pool:
        for position, suite in enumerate(suites):
            earlier = [
                started[other.name]
                for other in suites[:position]
                if suite.alone or other.alone or matches(other, suite.after)
            ]
            started[suite.name] = pool.submit(run, suite, earlier)
    return {name: future.result() for name, future in started.items()}


def build(suites: List[Suite]) -> bool:
    """So that no suite's clock runs during a build."""
    targets = sorted({target for suite in suites for target in suite.needs})
    commands = [[BERTH, "--version"]] + [["tools/bazel", "build", *targets]] * bool(targets)
    return all(subprocess.run(command).returncode == 0 for command in commands)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/test", description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="SUITE", help="such as unit or '*/cpu/*'")
    parser.add_argument("--sanitizers", action="store_true", help="also run the sanitized suites")
    parser.add_argument("--again", action="store_true", help="skip nothing")
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--jobs", type=int, default=min(cores, 4), help="suites at a time")
    parser.add_argument("--list", action="store_true", help="print the names of the suites")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not any(matches(suite, pattern) for suite in SUITES):
            parser.error(f"no suite matches {pattern}; --list shows them")
    if args.patterns:
        chosen = [s for s in SUITES if any(matches(s, pattern) for pattern in args.patterns)]
    else:
        usual = [s for s in SUITES if args.sanitizers or not s.sanitized]
        chosen = SUITES if args.list else usual
    if args.list:
        print("\n".join(suite.name for suite in chosen))
        return 0

    if not build(chosen):
        print("The build failed\n0 passed, 1 failed")
        return 1
    os.environ["BERTH_VERIFY_PASSES"] = "1"
    # Or a server could find the sessions of an earlier one that had the same port.
    states = tempfile.TemporaryDirectory()
    os.environ["XDG_STATE_HOME"] = states.name
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: interrupted.set())
    outcomes = run_all(chosen, max(args.jobs, 1), may_skip=not args.patterns and not args.again)
    failures = {name: outcome for name, outcome in outcomes.items() if outcome.failed}
    for name, outcome in failures.items():
        causes = [line for line in outcome.lines if "FAIL" in line]
        print(f"{name} failed", *causes[:MAX_CAUSES_REPEATED], sep="\n  | ")
    passed = sum(outcome.passed for outcome in outcomes.values())
    print(f"{passed} passed, {sum(outcome.failed for outcome in failures.values())} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
