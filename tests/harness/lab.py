"""What a lab's administrator sets up: a certificate, users, and a server. Runs on Python 3.6.

with Lab() as lab:
    token = lab.add_user("ann")
    with lab.serve() as server, lab.connect(server.target, token) as relay:
        tf.Session(relay.target)
"""

import functools
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Dict, List, Tuple

from tests.harness.server import BERTH, Listener, Server, environment


@functools.lru_cache(maxsize=None)
def openssl() -> str:
    return str(environment("build") / "bin/openssl")


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting until " + what
        time.sleep(0.02)


class Lab:
    def __init__(self) -> None:
        self._directory = tempfile.TemporaryDirectory()
        self.root = Path(self._directory.name)
        self.config = self.root / "berth.toml"
        self.storage = self.root / "storage"
        self.storage.mkdir()
        self.certificate, self.key = self.make_certificate("server")

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._directory.cleanup()

    def make_certificate(self, name: str) -> Tuple[Path, Path]:
        """A certificate for this machine that is its own authority, and its key."""
        certificate, key = self.root / (name + ".crt"), self.root / (name + ".key")
        words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -addext"
        command = [openssl(), *words.split(), "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        command += ["-subj", "/CN=" + name, "-out", str(certificate), "-keyout", str(key)]
        subprocess.check_output(command, stderr=subprocess.STDOUT)
        return certificate, key

    def add_user(self, name: str, *settings: str, role: str = "user") -> str:
        """Gives the token of a new user, whose `settings` are lines of TOML."""
        command = [BERTH, "token", "add", name, "--config", str(self.config), "--role", role]
        token = subprocess.check_output(command, stderr=subprocess.DEVNULL).decode().strip()
        with self.config.open("a") as config:
            config.writelines(line + "\n" for line in settings)
        return token

    def flags(self) -> List[str]:
        return [
            *("--device", "cpu", "--config", str(self.config), "--storage", str(self.storage)),
            *("--tls-cert", str(self.certificate), "--tls-key", str(self.key)),
        ]

    def serve(self, *flags: str) -> Server:
        return Server(*self.flags(), *flags)

    def environment(self, token: str) -> Dict[str, str]:
        return dict(os.environ, BERTH_TOKEN=token, BERTH_CA=str(self.certificate))

    def connect(self, servers: str, token: str) -> Listener:
        return Listener("connect", servers, env=self.environment(token))


def reload(server: Server) -> str:
    """Sends SIGHUP, and gives what the server logs up to its verdict."""
    start = len(server.log())
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reload" in server.log()[start:], "the server has reloaded")
    return server.log()[start:]
