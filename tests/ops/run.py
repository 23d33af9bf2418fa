#!/usr/bin/env python
"""Runs the differential cases of this interpreter's TensorFlow against a server."""

import argparse
import fnmatch
import importlib
import sys
import traceback
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[0] = str(HERE.parents[1])

from tests.ops.sessions import VERSION, choose_dialect, tf  # isort: skip (quiets TensorFlow)

from tests.acceptance import op_trace
from tests.ops.differential import Trial
from tests.ops.harness import CASES


def selected(patterns):
    for path in sorted((HERE / "cases").glob("*.py")):
        importlib.import_module("tests.ops.cases." + path.stem)

    def matches(case):
        names = [case.family, case.name, *case.name.split("/")]
        return not patterns or any(fnmatch.filter(names, pattern) for pattern in patterns)

    return [case for case in CASES if VERSION in case.clients and matches(case)]


def problems_of(case, target):
    choose_dialect(case.v2)
    with tf.Graph().as_default():
        trial = Trial(target)
        try:
            case.build(trial)
            trial.flush()
            assert trial.comparisons or trial.problems, "the case compares nothing"
        except Exception:
            trial.problems.append(traceback.format_exc(limit=3)[-1000:])
        finally:
            trial.close()
        return trial.problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True, help="grpc://HOST:PORT")
    parser.add_argument("--record", type=Path, help="a folder for the list of ops that were run")
    parser.add_argument("--announce", type=Path, help="a file that names the case at hand")
    parser.add_argument("patterns", nargs="*", help="families or cases; * matches anything")
    arguments = parser.parse_args()
    cases = selected(arguments.patterns)
    if not cases:
        parser.error("no case matches on TensorFlow " + VERSION)
    executed = op_trace.install() if arguments.record else set()
    failed = 0
    for case in cases:
        if arguments.announce:
            arguments.announce.write_text(case.family + "/" + case.name)
        problems = problems_of(case, arguments.target)
        if problems:
            failed += 1
            print("FAIL", case.family, case.name, *["\n    " + p for p in problems[:6]], flush=True)
    if arguments.record:
        arguments.record.mkdir(parents=True, exist_ok=True)
        (arguments.record / VERSION).write_text("\n".join(sorted(executed)))
    print("%d passed, %d failed" % (len(cases) - failed, failed))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
