#!/usr/bin/env python
"""Runs the differential cases of this interpreter's TensorFlow against a server."""

import argparse
import fnmatch
import importlib
import os
import sys
import traceback
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[0] = str(HERE.parents[1])
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
warnings.simplefilter("ignore")

from tests.acceptance import op_trace
from tests.ops.differential import VERSION, Trial, tf
from tests.ops.harness import CASES


def selected(patterns):
    for path in sorted((HERE / "cases").glob("*.py")):
        importlib.import_module("tests.ops.cases." + path.stem)

    def matches(case):
        names = [case.family, case.name, *case.name.split("/")]
        return not patterns or any(fnmatch.filter(names, pattern) for pattern in patterns)

    return [case for case in CASES if VERSION in case.clients and matches(case)]


def choose_dialect(v2):
    if VERSION.startswith("2."):
        (tf.enable_control_flow_v2 if v2 else tf.disable_control_flow_v2)()
        (tf.enable_resource_variables if v2 else tf.disable_resource_variables)()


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
    parser.add_argument("patterns", nargs="*", help="families or cases; * matches anything")
    arguments = parser.parse_args()
    tf.logging.set_verbosity(tf.logging.FATAL)
    cases = selected(arguments.patterns)
    if not cases:
        parser.error("no case matches on TensorFlow " + VERSION)
    executed = op_trace.install() if arguments.record else set()
    failed = 0
    for case in cases:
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
