#!/usr/bin/env python
"""Runs seeded random graphs in TensorFlow and on a server, with all passes, none, and each alone.

A graph on which they disagree is shrunk, and printed as Python source for the names in prelude.py.
"""

import argparse
import functools
import random
import re
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[2])

import numpy as np

from tests.ops.agreement import difference
from tests.ops.sessions import VERSION, choose_dialect, describe, open_session, tf
from tests.random_graphs import prelude
from tests.random_graphs.grammar import random_program, shrink
from tests.random_graphs.writer import source_of

STEPS = 3
TOLERANCES = {np.float32: 2e-3, np.float64: 1e-8}


@functools.lru_cache()
def server_options(target):
    """All passes, none, and each alone. The server lists them when it is given a wrong name."""
    with tf.Graph().as_default():
        try:
            open_session(target, {"berth.pass=?": 0}).run(tf.constant(0))
        except tf.errors.InvalidArgumentError as error:
            passes = re.findall(r"\w+", error.message.split("disabled: ")[1].splitlines()[0])
    options = {"with passes": {}, "without passes": {"berth.optimize": 0}}
    for name in passes:
        options["with only " + name] = {
            "berth.pass=" + other: 0 for other in passes if other != name
        }
    return options


class Unusable(Exception):
    """TensorFlow cannot build or run the graph, such as a second gradient of a TF 1 loop."""


class Experiment(object):
    """What a seed decides besides the statements."""

    def __init__(self, seed, target):
        rng = random.Random("settings %d" % seed)
        self.seed, self.target = seed, target
        # Large matrices are past what the compiler folds or derives on the host. In float32, one of
        # their many comparisons could be decided by rounding.
        self.dtype, self.size = rng.choice([(np.float32, 4), (np.float64, 4), (np.float64, 72)])
        self.v2 = VERSION.startswith("2.") and rng.random() < 0.5

    def feeds(self):
        """For each step, the values of the program's parameters up to its variables."""
        n, rng = self.size, np.random.RandomState(self.seed)
        for _ in range(STEPS):
            matrices = [rng.randn(rows, n).astype(self.dtype) for rows in (n, n, rng.randint(1, 4))]
            yield matrices + [
                *np.int32(rng.randint(n, size=2)),
                np.int32(n),
                np.bool_(rng.randint(2)),
            ]

    def build(self, statements):
        """Returns the placeholders, the results and the variables."""
        n = prelude.N = self.size
        shapes = [[n, n], [n, n], [None, n], [], [], [], []]
        inputs = [tf.placeholder(v.dtype, s) for v, s in zip(next(self.feeds()), shapes)]
        initial = np.random.RandomState(0).randn(2, n, n).astype(self.dtype)
        variables = [tf.Variable(value) for value in initial]
        names = dict(vars(prelude))
        exec(source_of(statements, self.seed), names)
        return inputs, names["program"](*inputs, *variables, tf.constant(0)), variables

    def observe(self, session, graph):
        """The results of each step, and the variables after it."""
        inputs, results, variables = graph
        with session:
            session.run([v.initializer for v in variables])
            return [
                session.run(results, dict(zip(inputs, values))) + session.run(variables)
                for values in self.feeds()
            ]

    def problem(self, statements):
        """How the server differs from TensorFlow, or None."""
        choose_dialect(self.v2)
        with tf.Graph().as_default():
            try:
                graph = self.build(statements)
                expected = self.observe(open_session(None), graph)
            except Exception as error:
                raise Unusable("%s: %s" % (type(error).__name__, str(error)[:200])) from error
            for name, options in server_options(self.target).items():
                try:
                    actual = self.observe(open_session(self.target, options), graph)
                except tf.errors.OpError as error:
                    return "%s: %s" % (name, describe(error))
                for step, pair in enumerate(zip(expected, actual)):
                    for i, (left, right) in enumerate(zip(*pair)):
                        found = difference(left, right, TOLERANCES[self.dtype])
                        if found:
                            return "%s: step %d, result %d: %s" % (name, step, i, found)
        return None

    def fails(self, statements):
        try:
            return self.problem(statements) is not None
        except Unusable:
            return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True, help="grpc://HOST:PORT")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=40, help="how many seeds")
    parser.add_argument("--shrink", type=int, default=1, help="how many failures to shrink")
    parser.add_argument("--verbose", action="store_true", help="say how each seed ends")
    arguments = parser.parse_args()
    passed = failed = 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        experiment, statements = Experiment(seed, arguments.target), random_program(seed)
        try:
            problem = experiment.problem(statements)
        except Unusable as error:
            if arguments.verbose:
                print("skip seed %d: %s" % (seed, " ".join(str(error).split())))
            continue
        if problem is None:
            passed += 1
            if arguments.verbose:
                print("pass seed %d" % seed, flush=True)
            continue
        failed += 1
        dialect = "TF 2" if experiment.v2 else "TF 1"
        print(
            "FAIL seed %d (%s dialect, %s, N = %d) %s"
            % (seed, dialect, experiment.dtype.__name__, experiment.size, problem),
            flush=True,
        )
        if failed <= arguments.shrink:
            statements = shrink(statements, experiment.fails)
            print(source_of(statements, seed) + str(experiment.problem(statements)), flush=True)
    print("TensorFlow itself could not run %d graphs" % (arguments.count - passed - failed))
    print("%d passed, %d failed" % (passed, failed))
    return 0 if failed == 0 and 2 * passed >= arguments.count else 1


if __name__ == "__main__":
    sys.exit(main())
