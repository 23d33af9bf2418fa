"""Starts a Berth server for a test. Runs on Python 3.6.

with Server("--device", "cpu") as server:
    tf.Session(server.target)
"""

import os
import re
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Dict, List, Optional, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BERTH = os.environ.get("BERTH_COMMAND", str(ROOT / "tools" / "berth"))


def built_file(target: str) -> Path:
    return ROOT / "bazel-bin" / target[2:].replace(":", "/")


# With this built and these variables set, `--device cuda` runs on the CUDA simulator.
SIMULATOR_TARGET = "//core/device/cuda/simulator:libberth_cuda_simulator.so"
SIMULATOR_ENV = {"BERTH_CUDA_PLUGIN": str(built_file(SIMULATOR_TARGET))}

SECONDS_TO_START = 1200  # tools/berth may have to build first.

Self = TypeVar("Self")


def environment(name: str) -> Path:
    """Where tools/env/NAME.yml is installed."""
    return Path(subprocess.check_output([str(ROOT / "tools/env-path"), name]).decode().strip())


class Listener:
    """A `berth` command that listens on a free loopback port, killed when the `with` block ends."""

    def __init__(self, command: str, *flags: str, env: Optional[Dict[str, str]] = None) -> None:
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 (closed by stop)
        self._command, self._env = [BERTH, command, *flags], dict(os.environ, **(env or {}))
        self._start([] if "--listen" in flags else ["--listen", "127.0.0.1:0"])

    def _start(self, listen: List[str]) -> None:
        self.process = subprocess.Popen(
            self._command + listen,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=self._env,
        )
        self.target = self._announced("listening on")
        self.address = self.target.split("//")[1]

    def restart(self) -> None:
        """Sends SIGTERM, and starts it again at the same address."""
        self.process.terminate()
        self.process.communicate()
        self._start([] if "--listen" in self._command else ["--listen", self.address])

    def _announced(self, words: str) -> str:
        assert self.process.stdout
        watchdog = threading.Timer(SECONDS_TO_START, self.process.kill)
        watchdog.start()
        line: str = self.process.stdout.readline().decode()
        watchdog.cancel()
        if not line.startswith(words):
            log = self.log()
            self.stop()
            raise RuntimeError("the server did not start:\n" + log)
        return line.split()[-1]

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def log(self) -> str:
        """What the server has written to stderr."""
        return Path(self._log.name).read_text(errors="replace")

    def peak_resident_bytes(self) -> int:
        status = Path("/proc/%d/status" % self.process.pid).read_text()
        return int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024

    def stop(self) -> None:
        if not self._log.closed:
            self.process.kill()
            self.process.communicate()
        self._log.close()


class Server(Listener):
    """`berth serve`. The addresses of its optional ports are empty without their flags."""

    def __init__(self, *flags: str, env: Optional[Dict[str, str]] = None) -> None:
        super().__init__("serve", *flags, env=env)
        self.pages = self._announced("serving pages") if "--http" in flags else ""
        self.local = self._announced("listening locally") if "--listen-local" in flags else ""
        self.health = self._announced("serving health") if "--listen-health" in flags else ""
