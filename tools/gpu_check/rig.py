"""Runs the bundle's programs: its server, and the checker that talks to it."""

from __future__ import annotations

import contextlib
import glob
import http.client
import math
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

# In /tmp, where recordings were made too: replay.cc needs a path of the same length.
FOLDER_PREFIX = "berth-gpu-check-"
SERVER_LOST = 3  # An exit status of the checker.
NOT_RUN = "not run: time is up"


class Result(NamedTuple):
    name: str
    passed: bool
    seconds: float
    detail: str
    lost_the_server: bool = False


def library_path(bundle: Path) -> str:
    """The caller's LD_LIBRARY_PATH, then this Python's pip packages. Berth finds the rest."""
    needed = (bundle / "cuda-libraries.txt").read_text().split()
    patterns = [f"{glob.escape(site)}/nvidia/*/lib" for site in sys.path if site]
    found = [
        directory
        for pattern in patterns
        for directory in sorted(glob.glob(pattern))
        if any(Path(directory, name).exists() for name in needed)
    ]
    return ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *found]))


class StartFailure(Exception):
    pass


class Server(NamedTuple):
    address: str
    pages: str
    log: Path

    def metrics(self, token: str = "") -> dict[str, float]:
        """By name with labels. Empty if the server does not answer."""
        connection = http.client.HTTPConnection(self.pages, timeout=10)
        try:
            headers = {"Authorization": "Bearer " + token} if token else {}
            connection.request("GET", "/metrics", headers=headers)
            text = connection.getresponse().read().decode()
        except OSError:
            return {}
        return {name: float(n) for name, n in re.findall(r"^berth_(\S+) (\S+)$", text, re.M)}


class Rig:
    def __init__(self, bundle: Path, seconds_for_a_call: float, seconds: float = math.inf) -> None:
        self.berth, self._checker = str(bundle / "bin/berth"), str(bundle / "bin/checker")
        self.env = dict(os.environ, LD_LIBRARY_PATH=library_path(bundle))
        self.seconds_for_a_call = seconds_for_a_call
        self.deadline = time.monotonic() + seconds

    def run(self, name: str, command: Sequence[str], seconds: float, ours: bool = True) -> Result:
        start = time.monotonic()
        seconds = min(seconds, self.deadline - start)
        if seconds < 1:
            return Result(name, False, 0, NOT_RUN)
        try:
            done = subprocess.run(
                command,
                env=self.env if ours else None,
                capture_output=True,
                errors="replace",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            return Result(name, False, seconds, f"no result after {seconds:.0f} s", True)
        status = done.returncode
        detail = (done.stdout + done.stderr * bool(status)).strip()
        if status < 0:
            detail = f"killed by signal {-status} {detail}"
        return Result(name, status == 0, time.monotonic() - start, detail, status == SERVER_LOST)

    def checker(self, name: str, *words: str) -> Result:
        return self.run(name, [self._checker, *words], 3 * self.seconds_for_a_call)

    def replay(
        self,
        name: str,
        server: Server,
        path: Path,
        precision: str = "float32",
        token: str = "",
        slack: float = 1,
        verb: str = "replay",
    ) -> Result:
        with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX, dir="/tmp") as folder:
            words = [verb, server.address, str(path), folder, precision, token, str(slack)]
            command = [self._checker, *words, str(self.seconds_for_a_call)]
            return self.run(name, command, 10 * self.seconds_for_a_call)

    @contextlib.contextmanager
    def serve(self, flags: Sequence[str]) -> Iterator[Server]:
        """Raises StartFailure, with the server's log."""
        command = [self.berth, "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        with tempfile.NamedTemporaryFile() as log:
            process = subprocess.Popen(
                [*command, "--storage", "/tmp", *flags],
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
            watchdog = threading.Timer(3 * self.seconds_for_a_call, process.kill)
            watchdog.start()
            try:
                assert process.stdout
                lines = [process.stdout.readline(), process.stdout.readline()]
                watchdog.cancel()
                if not all(lines):
                    raise StartFailure("the server did not start: " + Path(log.name).read_text())
                address, pages = (line.strip().rpartition("//")[2] for line in lines)
                yield Server(address, pages, Path(log.name))
            finally:
                watchdog.cancel()
                process.kill()
                process.communicate()

    def replay_each(
        self, paths: dict[str, Path], flags: Sequence[str], metrics: dict[str, float] | None = None
    ) -> Iterator[Result]:
        """Several at a time. When the server is lost, those that were running are tried alone.

        The metrics of the servers are added to `metrics`.
        """
        waiting, suspects = list(paths), 0
        while waiting:
            lost: list[str] = []
            with self.serve(flags) as server:

                def attempt(
                    name: str, server: Server = server, lost: list[str] = lost
                ) -> Result | None:
                    if lost:
                        return None
                    result = self.replay(name, server, paths[name])
                    lost.extend([name] * result.lost_the_server)
                    return result

                names = waiting[:suspects] or waiting[:]
                threads = 1 if suspects else min(os.cpu_count() or 1, 8)
                with ThreadPoolExecutor(threads) as pool:
                    for result in pool.map(attempt, names):
                        if result and (suspects or not result.lost_the_server):
                            waiting.remove(result.name)
                            yield result
                if metrics is not None:
                    metrics.update(server.metrics())
            suspects = sum(name in waiting for name in (names if suspects else lost))
