"""Runs clang-tidy on the given sources, except those that passed before with the same contents.

Sources that the build joins into one unit (bazel/cc.bzl) are checked as that unit.

python tidy.py BUILD_ENV CACHE_DIR "UNIT..." SOURCE...      # from the root of the checkout
"""

import functools
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = re.compile(rb'^\s*#\s*(?:include|define HWY_TARGET_INCLUDE)\s+"([^"]+)"', re.MULTILINE)
JOINED_SOURCE = re.compile(r'#line 1 "(.*)"')

# Parsing these is most of the work for most sources, so it is done once.
COMMON_HEADERS = "bazel/common_headers.h google/protobuf/map_field.h google/protobuf/message.h"


def compiler_flags(env: Path) -> list[str]:
    flags = ["-xc++", "-std=c++20", "-DNDEBUG", "-DHWY_SHARED_DEFINE", "-DPROTOBUF_USE_DLLS", "-I."]
    flags.append("-Wthread-safety")
    for directory in "bazel-bin", env / "include", env / "targets/x86_64-linux/include":
        flags += ["-isystem", str(directory)]
    return flags


@functools.cache
def read(name: str) -> bytes:
    """The contents of one of our own files, written or generated; empty for a library's header."""
    for path in Path(name), Path("bazel-bin", name):
        if path.is_file():
            return path.read_bytes()
    return b""


def fingerprint(source: str) -> str:
    """Changes with the source, all that it includes, the checks and the pinned toolchain."""
    names = {source, ".clang-tidy", "tools/env/build.yml", "tools/lib/tidy.py"}
    pending = [source]
    while pending:
        found = {name.decode() for name in INCLUDE.findall(read(pending.pop()))} - names
        names |= found
        pending += found
    digest = hashlib.sha256()
    for name in sorted(names):
        digest.update(name.encode() + hashlib.sha256(read(name)).digest())
    return digest.hexdigest()


def origins(unit: str) -> list[tuple[str, int]]:
    """The source and the line that each line of a unit comes from."""
    places, source, number = [], unit, 0
    for line in read(unit).decode().split("\n"):
        found = JOINED_SOURCE.fullmatch(line)
        source, number = (found[1], 0) if found else (source, number + 1)
        places.append((source, number))
    return places


def with_origins(findings: str, unit: str) -> str:
    places = origins(unit)
    place = re.compile(rf"\S*{re.escape(unit.removeprefix('bazel-bin/'))}:(\d+)")
    return place.sub(lambda found: "%s:%d" % places[int(found[1]) - 1], findings)


def precompile(env: Path, directory: Path) -> Path:
    header, compiled = directory / "common.h", directory / "common.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    flags = [*compiler_flags(env), "-xc++-header", "-fpch-instantiate-templates"]
    subprocess.run([env / "bin/clang-22", *flags, header, "-o", compiled], check=True)
    return compiled


def passes(env: Path, precompiled: Path, source: str, mark: Path) -> bool:
    flags = [*compiler_flags(env), "-include-pch", str(precompiled)]
    command = [
        str(env / "bin/clang-tidy"),
        "--quiet",
        "--config-file=.clang-tidy",
        source,
        "--",
        *flags,
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(with_origins(result.stdout or result.stderr, source), flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    env, cache = Path(sys.argv[1]), Path(sys.argv[2])
    units = {source: unit for unit in sys.argv[3].split() for source, _ in origins(unit)}
    sources = {units.get(source, source) for source in sys.argv[4:]}
    cache.mkdir(parents=True, exist_ok=True)
    marks = {source: cache / fingerprint(source) for source in sorted(sources)}
    pending = {source: mark for source, mark in marks.items() if not mark.exists()}
    if not pending:
        return 0
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        check = functools.partial(passes, env, precompile(env, Path(scratch)))
        results = list(pool.map(check, pending, pending.values()))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
