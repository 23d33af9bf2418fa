"""What the bundle checks, with the most telling first."""

from __future__ import annotations

import fnmatch
import importlib.util
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from recording import SUFFIX
from rig import Result, Rig
from sizes import BIG_LSTM_LIMIT, DEEP_MLP_LIMIT, SMALL

GROUPS = ["programs", "ops"]
NEEDED_FOR_PYTORCH = ["torch", "torchvision", "transformers", "grpc"]

# Multiplies the tolerances of float32.
SLACK = {"float32": 1, "tf32": 5, "float16": 5, "bfloat16": 20}

# Cases are full of odd shapes and views, which the libraries do not claim to take.
EXPECTED_OF_CASES = ('reason="unsuited"', 'reason="unaligned"')


class Scene(NamedTuple):
    """Recordings that are replayed on a server of their own."""

    name: str
    recordings: Sequence[str]
    flags: Sequence[str] = ()
    precision: str = "float32"  # That sessions ask for.
    slack: float = 1
    must_count: str = ""  # A metric that shows that the scene has tested what it is meant to.
    has_users: bool = False  # Each recording is another user's, and they run at once.


def scenes(size: str) -> list[Scene]:
    def limit(device_bytes: int, host: str) -> list[str]:
        return [f"--memory-limit={device_bytes}", f"--host-memory-limit={host}"]

    both = ["convnet", "transformer"]
    return [
        *(Scene(name, [name]) for name in SMALL if name not in ("deep_mlp", "big_lstm")),
        Scene("tf32", both, ["--tf32"], slack=SLACK["tf32"]),
        *(Scene(half, both, (), half, SLACK[half]) for half in ("float16", "bfloat16")),
        Scene("big_lstm", ["big_lstm"], limit(BIG_LSTM_LIMIT[size], "0")),
        Scene("compaction", ["compaction"], limit(51 << 20, "0"), must_count="compactions_total"),
        Scene(
            "eviction",
            ["deep_mlp"],
            limit(DEEP_MLP_LIMIT[size], "2GiB"),
            must_count="evictions_total",
        ),
        Scene("two_users", both, has_users=True),
    ]


def is_chosen(name: str, words: Sequence[str]) -> bool:
    patterns = [pattern for word in words for pattern in (word, word + "/*")]
    return not words or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def fallbacks_in(metrics: dict[str, float], expected: Sequence[str] = ()) -> list[str]:
    return [
        f"{count:.0f} fallbacks {name[name.index('{') :]}"
        for name, count in metrics.items()
        if name.startswith("device_fallbacks_total") and not any(e in name for e in expected)
    ]


class Checks:
    def __init__(self, rig: Rig, recordings: Path, gpu: int) -> None:
        self.rig, self.recordings, self.gpu = rig, recordings, gpu
        self.device = ["--device", f"cuda:{gpu}"]

    def run(self, words: Sequence[str]) -> Iterator[Result]:
        if is_chosen("doctor", words):
            command = [self.rig.berth, "doctor", *self.device]
            yield self.rig.run("doctor", command, 3 * self.rig.seconds_for_a_call)
        for scene in scenes((self.recordings / "size").read_text()):
            if is_chosen(scene.name, words):
                yield self.play(scene)
        yield from self.conformance(words)
        yield from self.pytorch(words)
        for group in GROUPS:
            yield from self.cases(group, words)

    def play(self, scene: Scene) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            config = ["--config", folder + "/berth.toml"] * scene.has_users
            tokens = {
                name: self.rig.run(name, [self.rig.berth, "token", "add", name, *config], 10).detail
                for name in scene.recordings
                if scene.has_users
            }
            with self.rig.serve([*self.device, *scene.flags, *config]) as server:

                def replay(name: str) -> Result:
                    path, token = self.recordings / (name + SUFFIX), tokens.get(name, "")
                    return self.rig.replay(name, server, path, scene.precision, token, scene.slack)

                with ThreadPoolExecutor(len(tokens) or 1) as pool:
                    results = list(pool.map(replay, scene.recordings))
                metrics = server.metrics(*list(tokens.values())[:1])
                log = server.log.read_text(errors="replace").splitlines()
        faults = [f"{result.name}: {result.detail}" for result in results if not result.passed]
        expected = EXPECTED_OF_CASES[1:] if scene.precision != "float32" else ()
        faults += fallbacks_in(metrics, expected)
        if not metrics:
            faults.append("the server gives no metrics")
        elif scene.must_count and not metrics[scene.must_count]:
            faults.append(f"{scene.must_count} is 0")
        seconds = sum(result.seconds for result in results)
        return Result(scene.name, not faults, seconds, "\n".join(faults + log[-8:] * bool(faults)))

    def conformance(self, words: Sequence[str]) -> Iterator[Result]:
        """Each case has a process of its own, since a fault on a GPU ruins the process."""
        cases = self.rig.checker("", "list").detail.split()
        with ThreadPoolExecutor(4) as pool:
            yield from pool.map(
                lambda case: self.rig.checker(
                    f"conformance/{case}", "conform", str(self.gpu), case
                ),
                [case for case in cases if is_chosen(f"conformance/{case}", words)],
            )

    def pytorch(self, words: Sequence[str]) -> Iterator[Result]:
        """Against this Python's CPU results. PyTorch's own CUDA device is shown beside them."""
        names = [word.partition("/")[2] for word in words if word.startswith("pytorch/")]
        if not names and not is_chosen("pytorch", words):
            return
        missing = [name for name in NEEDED_FOR_PYTORCH if not importlib.util.find_spec(name)]
        if missing:
            print("The PyTorch programs are left out: this Python lacks", ", ".join(missing))
            return
        script = str(self.recordings.parent / "pytorch/run.py")
        berth = shlex.join(["env", "LD_LIBRARY_PATH=" + self.rig.env["LD_LIBRARY_PATH"]])
        command = [sys.executable, script, "--berth", f"{berth} {shlex.quote(self.rig.berth)}"]
        command += [*self.device, "--beside", f"cuda:{self.gpu}", *names]
        result = self.rig.run("pytorch", command, 30 * self.rig.seconds_for_a_call, ours=False)
        if result.passed:
            print(result.detail)
        yield result

    def cases(self, group: str, words: Sequence[str]) -> Iterator[Result]:
        found = sorted((self.recordings / group).rglob("*" + SUFFIX))
        named = {str(path.relative_to(self.recordings))[: -len(SUFFIX)]: path for path in found}
        paths = {name: path for name, path in named.items() if is_chosen(name, words)}
        if not paths:
            return
        metrics: dict[str, float] = {}
        yield from self.rig.replay_each(paths, self.device, metrics)
        unexpected = fallbacks_in(metrics, EXPECTED_OF_CASES)
        yield Result(f"{group}/fallbacks", not unexpected, 0, "\n".join(unexpected))
