"""The messages of a link. proto/berth/v1/link.proto documents them."""

import enum
from typing import Any, Dict, List

from berth import _wire

INVALID_ARGUMENT, UNKNOWN, NOT_FOUND, PERMISSION_DENIED = 3, 2, 5, 7
RESOURCE_EXHAUSTED, FAILED_PRECONDITION, ABORTED, UNIMPLEMENTED = 8, 9, 10, 12

BLOCK_BYTES = 1 << 20


class Kind(enum.IntEnum):
    READ = 1
    STAT = 2
    MATCH = 3
    CREATE = 4
    WRITE = 5
    SYNC = 6
    COMMIT = 7
    DISCARD = 8
    APPEND = 9
    RENAME = 10
    HARD_LINK = 11
    REMOVE_LEFTOVERS = 12
    REMOVE = 13
    REMOVE_EMPTY_DIRECTORY = 14
    CALL = 15
    PRINT = 16
    PRINT_ERROR = 17


class Refusal(Exception):
    """Becomes the error of the step that asked."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Request:
    def __init__(self, message: bytes) -> None:
        fields: Dict[int, List[Any]] = {}
        for number, value in _wire.fields(message):
            fields.setdefault(number, []).append(value)
        self.id, self.kind, self.offset, self.size, self.file = (
            int(fields.get(number, [0])[-1]) for number in (1, 2, 4, 5, 7)
        )
        self.paths = [bytes(path) for path in fields.get(3, [])]
        self.data: _wire.Buffer = fields.get(6, [b""])[-1]
        self.op = str(fields.get(8, [b""])[-1], "utf-8", "replace")
        self.tensors: List[memoryview] = fields.get(9, [])
        self.result_types: List[int] = fields.get(10, [])


def hello(link: str) -> bytes:
    return _wire.text(1, link)


def reply(request: Request, parts: bytes) -> bytes:
    """`parts` come from the functions below."""
    return _wire.integer(2, request.id) + parts


def error(refusal: Refusal) -> bytes:
    text = str(refusal).encode(errors="replace")
    return _wire.integer(3, refusal.code) + _wire.delimited(4, text)


def data(contents: bytes) -> bytes:
    return _wire.delimited(5, contents)


def facts(size: int = 0, stamp: bytes = b"", is_settled: bool = False) -> bytes:
    body = _wire.integer(1, size) + _wire.delimited(2, stamp) + _wire.integer(3, is_settled)
    return _wire.delimited(6, body)


def paths(found: List[bytes]) -> bytes:
    return b"".join(_wire.delimited(7, path) for path in found)


def tensors(encoded: List[bytes]) -> bytes:
    return b"".join(_wire.delimited(8, tensor) for tensor in encoded)
