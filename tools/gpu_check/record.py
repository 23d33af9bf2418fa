"""Puts in a bundle the recordings that its checks need. tools/gpu-check calls it.

record.py BUNDLE (small | full) CACHE [WORD...]
"""

import hashlib
import os
import shutil
import sys
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

from tests.harness.server import ROOT

import record_suites
from checks import GROUPS, is_chosen, scenes
from recording import SUFFIX
from rig import Rig

INPUTS = ["bench/*.py", "tools/gpu_check/[rs]*.py", "tools/env/tf-*"]
SUITE_INPUTS = ["tests/ops/**/*.py", "tests/acceptance/**/*.py"]


def digest(patterns: list[str], note: str) -> str:
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return hashlib.sha256(note.encode() + b"".join(map(Path.read_bytes, paths))).hexdigest()[:16]


def add_models(size: str, cache: Path, words: list[str], target: Path) -> None:
    folder = cache / digest(INPUTS, size)
    needed = {name for s in scenes(size) if is_chosen(s.name, words) for name in s.recordings}
    for name in sorted(needed):
        if not (folder / (name + SUFFIX)).exists():
            import record_models  # Only now, since TensorFlow is slow to import.

            print("Recording", name, flush=True)
            record_models.record(name, size, folder)
        shutil.copy(folder / (name + SUFFIX), target)


def add_group(group: str, bundle: Path, cache: Path, words: list[str], target: Path) -> None:
    whole = not words or group in words
    parts = [word.split("/", 2)[-1] for word in words if word.startswith(group + "/")]
    if not whole and not parts:
        return
    patterns = [] if whole else parts
    folder = cache / digest(INPUTS + SUITE_INPUTS, f"{group} {patterns}")
    if not (folder / "complete").exists():
        print("Recording", group, flush=True)
        record_suites.record(group, patterns, folder, Rig(bundle, seconds_for_a_call=10))
        (folder / "complete").touch()
    shutil.copytree(folder / group, target / group)


def main() -> None:
    bundle, size, cache, words = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), sys.argv[4:]
    target = bundle / "recordings"
    target.mkdir()
    (target / "size").write_text(size)
    for group in GROUPS:
        add_group(group, bundle, cache, words, target)
    add_models(size, cache, words, target)


if __name__ == "__main__":
    main()
