"""One client of tests/soak.py. It runs until it is killed, or exits with 1 at a wrong answer."""

import contextlib
import os
import random
import signal
import threading
import time
import warnings

import berth
import numpy as np

from tests.harness.text_graphs import FLOAT, constant, endless_loop, node, placeholder, variable

EVENTS = ["sessions", "steps", "failures", "closed", "killed by name", "reattached", "expired"]
IDLE_SECONDS = 5
RATE = 0.1


def model(rows, columns):
    """Descends the squared norm of x @ w. The other nodes are there to fail."""
    return b"".join(
        [
            placeholder("x", shape=[-1, rows]),
            variable("w", [rows, columns]),
            constant("rate", RATE),
            node("y", "MatMul", "x", "w", T=FLOAT),
            node("loss", "L2Loss", "y", T=FLOAT),
            node("gradient", "MatMul", "x", "y", T=FLOAT, transpose_a="b: true"),
            node("train", "ApplyGradientDescent", "w", "rate", "gradient", T=FLOAT),
            variable("unset"),
            placeholder("column"),
            node("square", "MatMul", "column", "column", T=FLOAT, transpose_b="b: true"),
            placeholder("i", "INT32"),
            node("row", "Gather", "w", "i", Tparams=FLOAT, Tindices="type: DT_INT32"),
            endless_loop("never"),
        ]
    )


FAILURES = [
    (berth.InvalidArgumentError, lambda session: session.run("loss:0")),
    (berth.InvalidArgumentError, lambda session: session.run("train", {"x": np.ones([2, 3])})),
    (berth.InvalidArgumentError, lambda session: session.run("row:0", {"i": [1 << 20]})),
    (berth.InvalidArgumentError, lambda session: session.extend(variable("w"))),
    (berth.NotFoundError, lambda session: session.run("absent:0")),
    (berth.FailedPreconditionError, lambda session: session.run("unset:0")),
    (berth.DeadlineExceededError, lambda session: session.run("never:0", timeout=0.003)),
    (
        berth.ResourceExhaustedError,
        lambda session: session.run("square:0", {"column": np.ones([4096, 1])}),
    ),
]


class Client:
    def __init__(self, login, counts, seed, pause):
        self.login, self.counts, self.pause = login, counts, pause
        self.chance, self.numbers = random.Random(seed), np.random.default_rng(seed)

    def count(self, event, amount=1):
        self.counts[EVENTS.index(event)] += amount

    def live(self):
        warnings.simplefilter("ignore", berth.PerformanceWarning)
        while True:
            time.sleep(self.chance.uniform(0, 2 * self.pause))
            self.used_at = time.monotonic()
            try:
                self.visit()
            except berth.AbortedError:
                # On a busy machine a living client can be away for long enough.
                if time.monotonic() - self.used_at < IDLE_SECONDS:
                    raise
                self.count("expired")

    def open(self, state_name):
        graph = model(*self.weights.shape)
        self.session = berth.Session(graph=graph, state_name=state_name, **self.login)
        self.count("sessions")

    def visit(self):
        shape = [self.chance.randrange(16, 512) for _ in range(2)]
        self.weights = self.numbers.random(shape, np.float32)
        self.state_name = f"state-{self.chance.getrandbits(64)}" * (self.chance.random() < 0.2)
        self.open(self.state_name)
        self.session.write_variable("w", self.weights)
        actions = [self.train] * 5 + [self.fail] * 3 + [self.repeat, self.abandon_steps]
        for action in self.chance.choices(actions, k=self.chance.randrange(2, 16)):
            time.sleep(self.chance.uniform(0, 2 * self.pause))
            began = time.monotonic()
            action()
            self.used_at = began
        self.check_weights()
        self.chance.choice([self.close, self.close, self.be_killed_by_name, self.die])()

    def check_weights(self):
        np.testing.assert_allclose(self.session.read_variable("w"), self.weights, atol=1e-3)

    def batch(self):
        shape = self.chance.choice([1, 2, 3, 5, 8]), len(self.weights)
        return self.numbers.standard_normal(shape, np.float32) / np.float32(shape[1] ** 0.5)

    def expect_step(self, x, loss):
        y = x @ self.weights
        np.testing.assert_allclose(loss, (y * y).sum() / 2, rtol=1e-2, atol=1e-4)
        self.weights -= RATE * (x.T @ y)
        self.count("steps")

    def train(self):
        x = self.batch()
        self.expect_step(x, self.session.run(["loss:0", "train"], {"x": x})[0])

    def repeat(self):
        x = self.batch()
        for step in self.session.steps(["loss:0", "train"], {"x": x}, count=4):
            self.expect_step(x, step.values[0])

    def abandon_steps(self):
        steps = self.session.steps("loss:0", {"x": self.batch()}, count=1 << 40, every=1 << 40)
        with contextlib.closing(steps):
            next(steps)

    def fail(self):
        expected, attempt = self.chance.choice(FAILURES)
        try:
            attempt(self.session)
        except expected:
            self.count("failures")
        else:
            raise AssertionError(f"there was no {expected.__name__}")

    def close(self):
        self.session.close()
        self.count("closed")
        if self.state_name:
            self.open(self.state_name)
            try:
                self.check_weights()
            except berth.FailedPreconditionError as error:
                raise berth.AbortedError("the named state has gone") from error
            self.session.close()
            self.count("reattached")

    def be_killed_by_name(self):
        try:
            self.session.server.kill(self.session.name, "the soak says so")
        except berth.NotFoundError as error:
            raise berth.AbortedError("the session had gone") from error
        try:
            self.session.run("rate:0")
        except berth.CancelledError as error:
            assert "the soak says so" in error.message, error
            self.count("killed by name")
        else:
            raise AssertionError("a killed session ran a step")

    def die(self):
        """In the middle of a step or of an upload."""
        delay = self.chance.uniform(0, 0.01)
        threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL]).start()
        feeds = self.chance.choice([{}, {"column": np.zeros(1 << 20, np.float32)}])
        self.session.run("never:0", feeds)
        raise AssertionError("an endless step ended")
