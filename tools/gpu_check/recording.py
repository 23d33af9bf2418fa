"""Writes a recording: calls of TensorFlow's MasterService with their answers, for replay.cc.

It is a gzip file of events. An event is three strings, each behind its length in four bytes:

    "METHOD CODE", the request, the response    a call, and its status; " timed" may follow
    "tolerance", a number, "largest" or "each"  for the calls that follow
    "folder", its path, ""                      where the files were
    "file", its path, its contents              one that the client wrote; a folder ends in "/"
    "end", "", ""
"""

import gzip
import struct
from pathlib import Path

SUFFIX = ".calls"


class Recording:
    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def add(self, kind: str, first: bytes = b"", second: bytes = b"") -> None:
        for part in kind.encode(), first, second:
            self._parts += [struct.pack("<I", len(part)), part]

    def tolerate(self, fraction: float, of: str) -> None:
        self.add("tolerance", str(fraction).encode(), of.encode())

    def save(self, folder: Path, name: str) -> None:
        self.add("end")
        path = folder / (name + SUFFIX)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(gzip.compress(b"".join(self._parts), 6, mtime=0))
        partial.replace(path)
