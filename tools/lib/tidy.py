"""Runs clang-tidy on the given sources, except those that passed before with the same contents.

python tidy.py BUILD_ENV CACHE_DIR SOURCE...      # from the root of the checkout
"""

import concurrent.futures
import functools
import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

INCLUDE = re.compile(rb'^\s*#\s*(?:include|define HWY_TARGET_INCLUDE)\s+"([^"]+)"', re.MULTILINE)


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


def passes(env: Path, cache: Path, source: str) -> bool:
    mark = cache / fingerprint(source)
    if mark.exists():
        return True
    command = [str(env / "bin/clang-tidy"), "--quiet", source, "--", *compiler_flags(env)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    env, cache, sources = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    cache.mkdir(parents=True, exist_ok=True)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(passes, env, cache), sources))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
