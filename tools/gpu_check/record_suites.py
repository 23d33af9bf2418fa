"""Records the op cases and the acceptance programs as they run against a server on the CPU.

Their runners compare that server's answers with TensorFlow's meanwhile.
"""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from tests.harness.server import ROOT, Server, environment

from recording import SUFFIX, Recording
from rig import FOLDER_PREFIX, Rig

CLIENTS = ["tf-2.19", "tf-1.14", "tf-1.1"]  # A case is kept from the first that has it.
RUNNERS = {"ops": "tests/ops/run.py", "programs": "tests/acceptance/run.py"}
TOLERANCES = {"ops": (2e-4, "each"), "programs": (1e-3, "largest")}
NO_LIMITS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


class Tap(grpc.GenericRpcHandler):  # type: ignore[misc]
    """Passes calls on, and adds each, as it ends, to the recording of the case at hand."""

    def __init__(self, group: str, address: str, files: Path, announced: Path) -> None:
        self.recordings: dict[str, Recording] = {}
        self._group, self._files, self._announced = group, files, announced
        self._channel = grpc.insecure_channel(address, NO_LIMITS)
        self._seen: dict[Path, int] = {}
        self._lock = threading.Lock()

    def service(self, details: Any) -> Any:
        return grpc.unary_unary_rpc_method_handler(
            lambda request, context: self._forward(details.method, request, context)
        )

    def _forward(self, method: str, request: bytes, context: Any) -> bytes:
        with self._lock:
            recording = self._recording()
            for path in self._changed_files():
                with contextlib.suppress(FileNotFoundError):
                    contents = b"" if path.is_dir() else path.read_bytes()
                    recording.add("file", bytes(path) + b"/" * path.is_dir(), contents)
        call = self._channel.unary_unary(method).future(request)
        context.add_callback(call.cancel)
        code = call.code()
        response: bytes = call.result() if code == grpc.StatusCode.OK else b""
        with self._lock:
            self._changed_files()  # The server wrote those.
            if not method.endswith("/ListDevices") and not call.cancelled():
                recording.add(f"{method.rpartition('/')[2]} {code.value[0]}", request, response)
        if code != grpc.StatusCode.OK:
            context.abort(code, call.details())
        return response

    def _recording(self) -> Recording:
        name = f"{self._group}/{self._announced.read_text()}"
        if name not in self.recordings:
            self.recordings[name] = Recording()
            self.recordings[name].add("folder", bytes(self._files))
            self.recordings[name].tolerate(*TOLERANCES[self._group])
        return self.recordings[name]

    def _changed_files(self) -> list[Path]:
        earlier, self._seen = self._seen, {}
        for folder, folders, files in os.walk(self._files):
            for path in (Path(folder, name) for name in folders + files if ".py" not in name):
                with contextlib.suppress(FileNotFoundError):
                    self._seen[path] = path.stat().st_mtime_ns
        return [path for path, time in self._seen.items() if earlier.get(path) != time]


@contextlib.contextmanager
def serving(tap: Tap) -> Iterator[str]:
    server = grpc.server(ThreadPoolExecutor(64), [tap], options=NO_LIMITS)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"grpc://127.0.0.1:{port}"
    finally:
        server.stop(0)


def run_tapped(group: str, client: str, patterns: list[str]) -> dict[str, Recording]:
    with (
        tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX, dir="/tmp") as files,
        tempfile.NamedTemporaryFile() as announced,
        Server("--device", "cpu", "--storage", files) as server,
    ):
        tap = Tap(group, server.address, Path(files), Path(announced.name))
        with serving(tap) as target:
            command = [f"{environment(client)}/bin/python", "-B", RUNNERS[group], *patterns]
            command += ["--target", target, "--announce", announced.name]
            env = {**os.environ, "TMPDIR": files, "PYTHONPATH": str(ROOT)}
            subprocess.run(command, cwd=ROOT, env=env, check=True)
    return tap.recordings


def record(group: str, patterns: list[str], folder: Path, rig: Rig) -> None:
    """Keeps those that replay on the CPU. Some depend on threads, or on unseeded random numbers."""
    recordings: dict[str, Recording] = {}
    for client in CLIENTS[:1] if patterns else CLIENTS:
        recordings = {**run_tapped(group, client, patterns), **recordings}
    for name, recording in recordings.items():
        recording.save(folder, name)
    paths = {name: folder / (name + SUFFIX) for name in recordings}
    for result in rig.replay_each(paths, ["--device", "cpu"]):
        if not result.passed:
            print(f"Left out {result.name}: {result.detail.splitlines()[0][:120]}", flush=True)
            paths[result.name].unlink()
