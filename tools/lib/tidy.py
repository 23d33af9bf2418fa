"""Runs clang-tidy on the given sources, except those that passed before with the same contents.

python tidy.py BUILD_ENV CACHE_DIR SOURCE...      # from the root of the checkout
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

# Parsing these is most of the work for most sources, so it is done once.
COMMON_HEADERS = "bazel/common_headers.h google/protobuf/map_field.h google/protobuf/message.h"


def compiler_flags(env: Path) -> list[str]:
    flags = ["-xc++", "-std=c++20", "-DNDEBUG", "-DHWY_SHARED_DEFINE", "-DPROTOBUF_USE_DLLS", "-I."]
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


def precompile(env: Path, directory: Path) -> Path:
    header, compiled = directory / "common.h", directory / "common.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS.split()))
    flags = [*compiler_flags(env), "-xc++-header", "-fpch-instantiate-templates"]
    subprocess.run([env / "bin/clang-22", *flags, header, "-o", compiled], check=True)
    return compiled


def passes(env: Path, precompiled: Path, source: str, mark: Path) -> bool:
    flags = [*compiler_flags(env), "-include-pch", str(precompiled)]
    command = [str(env / "bin/clang-tidy"), "--quiet", source, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    env, cache, sources = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    cache.mkdir(parents=True, exist_ok=True)
    marks = {source: cache / fingerprint(source) for source in sources}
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
