"""Which suites have passed with the inputs that they have now."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterable, Optional

from tests.harness.server import ROOT, built_file, environment
from tests.harness.suite import Suite

# What reaches most suites only through the programs that Bazel builds, or not at all.
SOURCES = re.compile(r".*(\.(cc|h|cu|cuh|inl|bzl)|BUILD)|(docs/.*|[^/]*)\.md")
KEPT_SETS_OF_INPUTS = 16


@functools.cache
def digest_of_file(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(paths: Iterable[Path], note: str = "") -> str:
    listing = [f"{path.relative_to(ROOT)} {digest_of_file(path)}" for path in sorted(paths)]
    return hashlib.sha256("\n".join([note, *listing]).encode()).hexdigest()[:32]


class History:
    """Make one when all that the suites need has been built."""

    def __init__(self) -> None:
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]
        self._sources = [ROOT / name for name in names if SOURCES.fullmatch(name)]
        inputs = [ROOT / name for name in names if not SOURCES.fullmatch(name)]
        inputs += [ROOT / "out/bin/berth", ROOT / "out/lib/libberth_cuda.so"]
        folder = environment("tf-2.19").parents[1] / "suites"
        self.scratch = folder / digest(inputs, os.environ.get("BERTH_COMMAND", ""))
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.scratch.touch()
        for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-KEPT_SETS_OF_INPUTS]:
            shutil.rmtree(old, ignore_errors=True)

    def _mark(self, suite: Suite) -> Path:
        inputs = [built_file(target) for target in suite.needs]
        return self.scratch / digest(inputs + self._sources * suite.reads_sources, suite.name)

    def passed_tests(self, suite: Suite) -> Optional[int]:
        mark = self._mark(suite)
        return int(mark.read_text()) if mark.exists() else None

    def note(self, suite: Suite, passed: int, failed: int) -> None:
        if failed:
            self._mark(suite).unlink(missing_ok=True)
        else:
            self._mark(suite).write_text(str(passed))
