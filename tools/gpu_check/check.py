"""Checks Berth's CUDA device on this machine's GPU, in under five minutes.

Compares every primitive with a plain reference, and recorded training steps with the CPU device.
Needs the NVIDIA driver, and the CUDA libraries from a toolkit, conda or this Python's pip packages.
"""

from __future__ import annotations

import argparse
import glob
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

BUNDLE = Path(__file__).resolve().parent
RECORDINGS = BUNDLE / "recordings"
CHECKER = str(BUNDLE / "bin" / "checker")


class Result(NamedTuple):
    name: str
    passed: bool
    seconds: float
    detail: str


def library_path() -> str:
    """The caller's LD_LIBRARY_PATH, then this Python's pip packages. Berth finds the rest."""
    needed = (BUNDLE / "cuda-libraries.txt").read_text().split()
    patterns = [f"{glob.escape(site)}/nvidia/*/lib" for site in sys.path if site]
    found = [
        directory
        for pattern in patterns
        for directory in sorted(glob.glob(pattern))
        if any(Path(directory, name).exists() for name in needed)
    ]
    return ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *found]))


class Checker:
    """Runs each check in a process of its own, since a fault on a GPU ruins the process."""

    def __init__(self, ordinal: int, seconds: float) -> None:
        self.command = [CHECKER, str(ordinal)]
        self.env = dict(os.environ, LD_LIBRARY_PATH=library_path())
        self.deadline = time.monotonic() + seconds

    def run(self, name: str, *arguments: str) -> Result:
        return self.run_command(name, [*self.command, *arguments], self.env)

    def run_command(self, name: str, command: list[str], env: dict[str, str] | None) -> Result:
        start = time.monotonic()
        limit = (self.deadline - start) * 0.6  # One that hangs leaves time for the others.
        if limit < 1:
            return Result(name, False, 0, "not run: time is up")
        try:
            done = subprocess.run(
                command, env=env, capture_output=True, errors="replace", timeout=limit
            )
        except subprocess.TimeoutExpired:
            return Result(name, False, limit, f"no result after {limit:.0f} s")
        detail = (done.stderr if done.returncode else done.stdout).strip()
        if done.returncode < 0:
            detail = f"killed by signal {-done.returncode} {detail}"
        return Result(name, done.returncode == 0, time.monotonic() - start, detail)


def check_conformance(checker: Checker, cases: list[str]) -> Result:
    """All cases in one process, or after a failure each in its own."""
    start = time.monotonic()
    failed = []
    together = checker.run("conformance", "conform", *cases)
    if not together.passed:
        alone = [report(checker.run(case, "conform", case)) for case in cases]
        failed = [result.name for result in alone if not result.passed] or [together.detail]
    detail = f"failed: {' '.join(failed)}" if failed else f"{len(cases)} cases"
    return Result("conformance", not failed, time.monotonic() - start, detail)


def run_checks(checker: Checker, patterns: list[str]) -> list[Result]:
    def wanted(name: str) -> bool:
        return not patterns or any(pattern in name for pattern in patterns)

    cases = checker.run("", "list").detail.split()
    cases = [case for case in cases if wanted(f"conformance {case}")]
    results = [report(check_conformance(checker, cases))] if cases else []
    for path in sorted((RECORDINGS / "small").glob("*.steps")):
        name = f"train {path.stem}"
        if wanted(name):
            results.append(report(checker.run(name, "replay", str(path))))
    return results


def report(result: Result) -> Result:
    print(f"ok    {result.name}" if result.passed else f"FAIL  {result.name}: {result.detail}")
    sys.stdout.flush()
    return result


def print_table(results: list[Result]) -> None:
    print(f"{'check':22}{'result':8}{'time':>7}")
    for name, passed, seconds, detail in results:
        summary = " ".join(detail.split())[:60]
        print(f"{name:22}{'ok' if passed else 'FAIL':8}{seconds:5.0f} s  {summary}")


def benchmark(checker: Checker, size: str, gpu: int) -> bool:
    """Times steps beside PyTorch on the same card. Returns whether all of Berth's ran."""
    print(f"{'ms per step':16}{'Berth':>10}{'PyTorch':>10}{'speed-up':>10}")
    results = []
    for model in ["mlp", "gru_unrolled", "lstm", "lstm_cudnn", "convnet", "transformer"]:
        if model != "lstm_cudnn":  # That is only another peer for the row before.
            results.append(checker.run(model, "time", str(RECORDINGS / size / f"{model}.steps")))
        command = [sys.executable, str(BUNDLE / "torch_models.py"), model, size, f"cuda:{gpu}"]
        pair = results[-1], checker.run_command(model, command, None)
        times = [float(result.detail) for result in pair if result.passed]
        cells = [
            f"{float(result.detail):10.2f}" if result.passed else f"{'-':>10}" for result in pair
        ]
        ratio = [f"{times[1] / times[0]:9.2f}x"] if len(times) == 2 else []
        errors = ["  " + result.detail.rpartition("\n")[2] for result in pair if not result.passed]
        print("".join([f"{model:16}", *cells, *ratio, *errors]), flush=True)
    return all(result.passed for result in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="WORD", help="only checks named with these")
    parser.add_argument("--gpu", type=int, default=0, help="which card (default 0)")
    parser.add_argument("--seconds", type=float, default=290, help="give up after this long")
    parser.add_argument(
        "--benchmark",
        nargs="?",
        const="large",
        choices=["small", "large"],
        help="time training steps beside PyTorch instead",
    )
    args = parser.parse_args()

    checker = Checker(args.gpu, args.seconds)
    device = checker.run("", "describe")
    if not device.passed:
        print("No usable GPU:", device.detail, file=sys.stderr)
        return 2
    if args.benchmark:
        print(device.detail)
        return 0 if benchmark(checker, args.benchmark, args.gpu) else 1
    results = run_checks(checker, args.patterns)
    if not results:
        parser.error("no check has such a name")
    print(f"\n{device.detail}")
    print_table(results)
    failed = sum(not result.passed for result in results)
    print(f"{len(results) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
