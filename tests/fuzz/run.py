"""Runs the fuzzers under ASan and UBSan. docs/development.md says how to use it."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness.server import ROOT

# How many inputs each target gets without --seconds or --only.
SHORT_RUN = {
    "graph": 3000,
    "tensor": 20000,
    "checkpoint": 3000,
    "array": 10000,
    "recording": 3000,
    "log": 200,
}
FOR_EVER = 10**9


def build(flags):
    bazel = [ROOT / "tools/bazel"]
    subprocess.run([*bazel, "build", *flags, "//tests/fuzz"], check=True, capture_output=True)
    query = [*bazel, "cquery", *flags, "--output=files", "//tests/fuzz"]
    return ROOT / subprocess.check_output(query, text=True, stderr=subprocess.DEVNULL).strip()


def seed_files(target, folder):
    if target == "log":
        return sorted(ROOT.glob("core/reports/log/testdata/*.log"))
    if target not in ("graph", "array"):
        return []
    if not (folder / "arrays").exists():
        subprocess.run([sys.executable, "-m", "tests.fuzz.seeds", folder], cwd=ROOT, check=True)
    return sorted((folder / (target + "s")).iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", choices=list(SHORT_RUN), help="default: all")
    parser.add_argument("--seconds", type=int, help="run each for this long")
    parser.add_argument("--first", type=int, default=0, help="the number of the first input")
    parser.add_argument("--only", action="store_true", help="print and try that input alone")
    parser.add_argument("--seeds", type=Path, help="a folder that keeps the seeds between runs")
    parser.add_argument("--optimized", action="store_true", help="faster, and without sanitizers")
    arguments = parser.parse_args()
    program = build([] if arguments.optimized else ["--config=asan"])
    env = dict(os.environ, ASAN_OPTIONS="allocator_may_return_null=1")
    env["UBSAN_OPTIONS"] = "print_stacktrace=1"
    targets, failed = arguments.targets or list(SHORT_RUN), 0
    with tempfile.TemporaryDirectory() as seeds:
        for target in targets:
            count = 1 if arguments.only else FOR_EVER if arguments.seconds else SHORT_RUN[target]
            files = seed_files(target, arguments.seeds or Path(seeds))
            numbers = map(str, [arguments.first, count, arguments.seconds or FOR_EVER])
            with tempfile.TemporaryDirectory() as scratch:
                command = [program, target, *numbers, scratch, *files]
                failed += subprocess.run(command, env=env).returncode != 0
    print(f"{len(targets) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
