"""Checks Berth on this machine's GPU.

It starts the real server, replays recorded TensorFlow programs against it, and compares every
primitive with a plain reference. A wrong answer fails, and so does a fallback to slower code.
Needs the NVIDIA driver, and the CUDA libraries from a toolkit, conda or this Python's pip packages.
"""

from __future__ import annotations

import argparse
import sys
import textwrap
from pathlib import Path

from benchmark import benchmark
from checks import Checks
from rig import NOT_RUN, Result, Rig, StartFailure

BUNDLE = Path(__file__).resolve().parent


def print_table(results: list[Result]) -> None:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.name.split("/")[0], []).append(result)
    print(f"{'check':16}{'result':8}{'time':>7}")
    for name, members in groups.items():
        passed, seconds = sum(r.passed for r in members), sum(r.seconds for r in members)
        not_run = sum(r.detail == NOT_RUN for r in members)
        counts = f"  {passed} of {len(members)}" * (len(members) > 1)
        counts += f", {not_run} not run for lack of time" * bool(not_run)
        print(f"{name:16}{'ok' if passed == len(members) else 'FAIL':8}{seconds:5.0f} s{counts}")


def run_checks(checks: Checks, words: list[str]) -> list[Result]:
    results = []
    try:
        for result in checks.run(words):
            results.append(result)
            if result.passed and "/" not in result.name:
                print("ok   ", result.name, flush=True)
            elif not result.passed and result.detail != NOT_RUN:
                print(
                    f"FAIL  {result.name}",
                    textwrap.indent(result.detail, " " * 6),
                    sep="\n",
                    flush=True,
                )
    except StartFailure as failure:
        print("FAIL ", failure)
        results.append(Result("server", False, 0, str(failure)))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="CHECK", help="such as gpt, ops or ops/linalg")
    parser.add_argument("--gpu", type=int, default=0, help="which card (default 0)")
    parser.add_argument("--seconds", type=float, default=1500, help="give up after this long")
    parser.add_argument("--patience", type=float, default=20, help="seconds for one call")
    parser.add_argument(
        "--benchmark", action="store_true", help="time steps beside PyTorch instead"
    )
    args = parser.parse_args()

    rig = Rig(BUNDLE, args.patience, args.seconds)
    device = rig.checker("", "describe", str(args.gpu))
    if not device.passed:
        print("No usable GPU:", device.detail, file=sys.stderr)
        return 2
    print(device.detail, flush=True)
    checks = Checks(rig, BUNDLE / "recordings", args.gpu)
    if args.benchmark:
        return 0 if benchmark(checks, args.words) else 1
    results = run_checks(checks, args.words)
    if not results:
        parser.error("no check has such a name")
    print()
    print_table(results)
    failed = sum(not result.passed for result in results)
    print(f"{len(results) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
