"""What the tests of deploy/ share: a directory, the shipped scripts, and processes on loopback."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.harness.server import BERTH, ROOT

DEPLOY = ROOT / "deploy"
XOR = ROOT / "examples/xor.pbtxt"
PATIENCE = 300  # Seconds. Only a test that fails waits this long.


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def replaced(text, replacements):
    """`text` with each key, which it must have, replaced."""
    for old in replacements:
        assert old in text, f"{old} is not in {text}"
    return re.sub("|".join(map(re.escape, replacements)), lambda m: str(replacements[m[0]]), text)


class Rig(contextlib.ExitStack):
    """A temporary home, whose environment knows no cluster, daemon or proxy of the machine."""

    def __init__(self):
        super().__init__()
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.secrets = self.dir / "secrets"
        self.logs = {}
        for name in "bin", "tmp":
            (self.dir / name).mkdir()
        # tools/berth needs the real environment, to find what it has built.
        home, path = os.environ["HOME"], os.environ["PATH"]
        (self.dir / "bin/berth").write_text(
            f'#!/bin/sh\nHOME="{home}" PATH="{path}" exec "{BERTH}" "$@"\n'
        )
        (self.dir / "bin/berth").chmod(0o755)
        kept = "BERTH_CACHE", "BERTH_ENV", "XDG_CACHE_HOME"
        self.env = {name: os.environ[name] for name in kept if name in os.environ} | {
            "PATH": f"{self.dir}/bin:{Path(sys.executable).parent}:{path}",
            "HOME": self.dir,
            "TMPDIR": self.dir / "tmp",
            "KUBECONFIG": self.dir / "kubeconfig",
            "DOCKER_HOST": f"unix://{self.dir}/no-daemon",
        }

    def attempt(self, *command, **env):
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd=self.dir,
            env=self.env | env,
            timeout=PATIENCE,
        )

    def run(self, *command, **env):
        done = self.attempt(*command, **env)
        assert done.returncode == 0, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout

    def start(self, *command, cwd=None, **env):
        """Starts a process group, which ends with the rig."""
        with tempfile.NamedTemporaryFile(dir=self.dir, suffix=".log", delete=False) as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=cwd or self.dir,
                env=self.env | env,
                start_new_session=True,
            )
        self.logs[process] = Path(log.name)
        self.callback(self.stop, process)
        return process

    def stop(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def log(self, process):
        return self.logs[process].read_text(errors="replace")

    def until(self, probe, process):
        """The first true result of `probe`, which depends on `process` and may fail to connect."""
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                if result := probe():
                    return result
            time.sleep(0.1)
        raise AssertionError(f"gave up on {process.args}:\n{self.log(process)[-4000:]}")

    def printed(self, pattern, process):
        return self.until(lambda: re.search(pattern, self.log(process)), process)[1]

    def make_secrets(self):
        """Follows deploy/README.md, for a server on 127.0.0.1 with the user "ada"."""
        self.run(DEPLOY / "make-secrets", self.secrets, "127.0.0.1", "berth")
        config = self.secrets / "server/berth.toml"
        self.token = self.run("berth", "token", "add", "ada", "--config", config).strip()

    def serve(self, arguments):
        """Runs a container's arguments on the CPU and loopback, with the rig's directories."""
        (self.dir / "storage").mkdir(exist_ok=True)
        moves = {
            "cuda:0": "cpu",
            "0.0.0.0": "127.0.0.1",
            "/etc/berth": self.secrets / "server",
            "/var/lib/berth": self.dir / "storage",
        }
        line = "\n".join(arguments)
        declared = re.findall(r"0\.0\.0\.0:(\d+)", line)
        self.ports = dict(zip(map(int, declared), free_ports(len(declared)), strict=True))
        moves |= {f":{old}": f":{new}" for old, new in self.ports.items()}
        server = self.start("berth", *replaced(line, moves).split("\n"))
        self.address = self.printed(r"listening on (grpcs://\S+)\n", server)
        self.pages = self.printed(r"serving pages on https://([\d.:]+)\S*\n", server)
        return server

    def as_user(self, *arguments):
        ca = self.secrets / "server/tls.crt"
        return self.attempt(
            "berth", *arguments, BERTH_SERVER=self.address, BERTH_TOKEN=self.token, BERTH_CA=ca
        )

    def train(self):
        done = self.as_user("run", XOR, "--init", "--target", "train", "--steps", "20")
        assert done.returncode == 0, done.stderr
