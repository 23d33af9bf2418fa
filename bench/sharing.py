"""How users share a server: the delay of small steps beside an endless loop, and shares of time.

PYTHONPATH=. "$(tools/env-path tf-2.19)/bin/python" bench/sharing.py
"""

import contextlib
import re
import threading
import time
import urllib.request
from typing import Any, Callable, Dict, Iterator, List

import numpy as np
import tensorflow.compat.v1 as tf

from tests.harness.lab import Lab
from tests.harness.server import Server

import workloads

SECONDS = 5
Run = Callable[[], Any]


def small_step() -> workloads.Step:
    return workloads.mlp(8, 64, 64)


def endless_products() -> workloads.Step:
    feeds: workloads.Feeds = {}
    w = workloads.weight("w", 256, 256)
    turn = lambda x: tf.tanh(tf.matmul(x, w))  # noqa: E731
    start = workloads.fed(feeds, 256, 256)
    return [tf.while_loop(lambda x: tf.reduce_max(x) < 9, turn, [start])], feeds


class Bench:
    def __init__(self, server: Server, tokens: Dict[str, str]) -> None:
        self._server, self._tokens = server, tokens

    @contextlib.contextmanager
    def client(self, user: str, build: Callable[[], workloads.Step]) -> Iterator[Run]:
        config = tf.ConfigProto(device_count={"berth.token=" + self._tokens[user]: 1})
        with tf.Graph().as_default():
            fetches, feeds = build()
            session = tf.Session(self._server.target, config=config)
            session.run(tf.global_variables_initializer())
        with contextlib.closing(session):
            yield lambda: session.run(fetches, feeds)

    @contextlib.contextmanager
    def busy(self, user: str, build: Callable[[], workloads.Step]) -> Iterator[None]:
        """One more client of `user` runs steps back to back."""

        def repeat(run: Run) -> None:
            with contextlib.suppress(tf.errors.OpError, RuntimeError):  # Its session closes.
                while True:
                    run()

        with self.client(user, build) as run:
            threading.Thread(target=repeat, args=[run], daemon=True).start()
            time.sleep(0.5)
            yield

    def device_seconds(self, user: str) -> float:
        headers = {"Authorization": "Bearer " + self._tokens[user]}
        request = urllib.request.Request(self._server.pages + "/metrics", headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            text = reply.read().decode()
        return float(re.findall(r"^berth_device_seconds_total\S* (\S+)", text, re.MULTILINE)[0])

    def report_delays(self, title: str) -> None:
        times: List[float] = []
        with self.client("ann", small_step) as run:
            run()
            while sum(times) < SECONDS:
                start = time.perf_counter()
                run()
                times.append(time.perf_counter() - start)
        median, high = np.percentile(times, [50, 99]) * 1e3
        print(f"{title}: median {median:.1f} ms, 99th percentile {high:.1f} ms of {len(times)}")

    def report_share(self, title: str, user: str, other: str) -> None:
        before = np.array([self.device_seconds(user), self.device_seconds(other)])
        time.sleep(SECONDS)
        used = np.array([self.device_seconds(user), self.device_seconds(other)]) - before
        print(f"{title}: {100 * used[0] / used.sum():.1f}% of the device's time")


def main() -> None:
    tf.disable_v2_behavior()
    with Lab() as lab:
        tokens = {name: lab.add_user(name) for name in ("ann", "bob")}
        tokens["triple"] = lab.add_user("triple", "weight = 3")
        flags = "--device", "cpu", "--config", str(lab.config), "--http", "127.0.0.1:0"
        with Server(*flags) as server:
            bench = Bench(server, tokens)
            bench.report_delays("small steps, alone")
            with bench.busy("bob", endless_products):
                bench.report_delays("small steps, beside another's endless loop")
                with bench.busy("ann", workloads.mlp):
                    bench.report_share("training, beside an equal's endless loop", "ann", "bob")
                with bench.busy("triple", endless_products):
                    bench.report_share("weight 3, beside weight 1", "triple", "bob")
            with contextlib.ExitStack() as clients:
                for user in "ann", "bob", "bob", "bob":
                    clients.enter_context(bench.busy(user, workloads.mlp))
                bench.report_share("one client, beside an equal's three", "ann", "bob")


if __name__ == "__main__":
    main()
