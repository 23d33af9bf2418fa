"""Work that takes memory or time."""

import itertools

import numpy as np
import tensorflow.compat.v1 as tf

from scenarios.harness import (
    MIB,
    Server,
    error_of,
    errors,
    eventually,
    new_graph,
    require,
    require_equal,
)


class Ballast:
    """A session with `mib` of trainable variables. Their values are whole, so sums are exact."""

    WIDTH = 16384
    seeds = itertools.count()

    def __init__(self, server, mib, pieces=1):
        self.rng = np.random.RandomState(next(self.seeds))
        self.rows = self.rng.randint(100, size=(pieces, mib * MIB // (4 * self.WIDTH * pieces), 1))
        self.columns = self.rng.randint(100, size=self.WIDTH)
        with new_graph():
            rows, self.x = (
                tf.placeholder(tf.float32, self.rows.shape),
                tf.placeholder(tf.float32, [self.WIDTH]),
            )
            weights = [tf.Variable(piece + self.x) for piece in tf.unstack(rows)]
            self.sums = [(tf.reduce_sum(w, 0), tf.reduce_sum(w, 1)) for w in weights]
            self.step = tf.train.GradientDescentOptimizer(1.0).minimize(
                sum(tf.reduce_sum(w * self.x) for w in weights)
            )
            self.session = server.session()
            self.session.run(
                tf.global_variables_initializer(), {rows: self.rows, self.x: self.columns}
            )

    def train(self):
        gradient = self.rng.randint(-3, 4, size=self.WIDTH)
        self.session.run(self.step, {self.x: gradient})
        self.columns -= gradient

    def verify(self):
        for rows, (down, across) in zip(self.rows[:, :, 0], self.session.run(self.sums)):
            require_equal("a variable's column sum", down, rows.sum() + len(rows) * self.columns)
            require_equal("a variable's row sum", across, self.WIDTH * rows + self.columns.sum())


def long_loop():
    """Returns (iterations, result): a loop that gives 2, after days unless iterations is fed."""
    iterations = tf.placeholder_with_default(np.int64(10**15), [])
    return iterations, tf.while_loop(
        lambda i, x: i < iterations, lambda i, x: (i + 1, x * 0.5 + 1.0), [np.int64(0), 0.0]
    )[1]


def doomed_client(target, in_a_step):
    """Runs in a process of its own: takes memory, says so, and works until it is killed."""
    ballast = Ballast(Server(target), 128)
    with ballast.session.graph.as_default():
        fetch = long_loop()[1] if in_a_step else ballast.sums
    print("ready", flush=True)
    eventually(
        lambda: ballast.session.run(fetch, options=tf.RunOptions(timeout_in_ms=60000)) is None, 60
    )


def require_device_limit(server):
    """Room for evicted buffers is not room to compute in."""
    error = error_of(Ballast, server, server.case.limit * 5 // 4)
    require(
        isinstance(error, errors.ResourceExhaustedError),
        "a variable larger than the limit was not refused",
    )
