#!/usr/bin/env python
"""Fails if `berth ops` lists an op that no differential case and no acceptance program runs."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ACCEPTANCE_OPS = Path(__file__).resolve().parents[1] / "acceptance" / "ops.md"
CLIENTS = ["1.1", "1.14", "2.19"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--berth", required=True, help="the berth command")
    parser.add_argument("--record", required=True, type=Path, help="the folder that run.py filled")
    arguments = parser.parse_args()
    _, groups = ACCEPTANCE_OPS.read_text().split("\n## ", 1)
    executed = set(re.findall(r"\w+", groups))
    for client in CLIENTS:
        record = arguments.record / client
        if not record.exists():
            parser.error("%s is missing: run `tools/test ops`, which writes it" % record)
        executed.update(record.read_text().split())
    supported = subprocess.check_output([arguments.berth, "ops"], text=True).split()
    untested = [op for op in supported if op not in executed]
    if untested:
        print("No case in tests/ops/cases runs:", *untested)
    print("%d passed, %d failed" % (bool(supported and not untested), bool(untested)))
    return 0 if supported and not untested else 1


if __name__ == "__main__":
    sys.exit(main())
