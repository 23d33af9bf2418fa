"""The messages of proto/berth/v1/tensors.proto, as bytes."""

import struct
from dataclasses import dataclass
from typing import Any, Iterable, List, Optional, Sequence, Tuple

import torch

from berth._messages import Failure
from berth._records import numbered
from berth._wire import Buffer, delimited, header, integer, text, varint

VERSION = 1

# TensorFlow's numbers.
DTYPES = {
    torch.float32: 1,
    torch.float64: 2,
    torch.int32: 3,
    torch.uint8: 4,
    torch.int16: 5,
    torch.int8: 6,
    torch.int64: 9,
    torch.bool: 10,
    torch.bfloat16: 14,
    torch.uint16: 17,
    torch.float16: 19,
    torch.uint32: 22,
    torch.uint64: 23,
}

TEMPORARY, NEW, EXISTING, WINDOW = range(4)
TENSORS, INTEGERS, REALS, TEXT, INTEGER_PARAMETER, REAL_PARAMETER = range(1, 7)

# A type, sizes and strides.
View = Tuple[Any, Sequence[int], Sequence[int]]
# Its use, type and bytes.
Slot = Tuple[int, Any, int]


@dataclass(frozen=True)
class Reply:
    session_handle: str = numbered(1)
    ops: List[str] = numbered(2)
    number: int = numbered(3)
    data: bytes = numbered(4)
    is_last: bool = numbered(5)
    failure: Optional[Failure] = numbered(6)


def _integers(number: int, values: Iterable[int]) -> bytes:
    return delimited(number, b"".join(map(varint, values)))


def _reals(number: int, values: Sequence[float]) -> bytes:
    return delimited(number, struct.pack(f"<{len(values)}d", *values))


def _view(number: int, view: Optional[View]) -> bytes:
    if view is None:
        return header(number, 0)
    dtype, sizes, strides = view
    return delimited(
        number, integer(1, DTYPES[dtype]) + _integers(2, sizes) + _integers(3, strides)
    )


def argument(name: str, kind: int, values: Any = ()) -> bytes:
    body = text(1, name) + integer(2, kind)
    if kind == TENSORS:
        body += b"".join(_view(3, view) for view in values)
    elif kind == INTEGERS:
        body += _integers(4, values)
    elif kind == REALS:
        body += _reals(5, values)
    elif kind == TEXT:
        body += text(6, values)
    return delimited(2, body)


def call(
    op: str, arguments: bytes, results: Iterable[Optional[View]], source: str, is_backward: bool
) -> bytes:
    views = b"".join(_view(3, view) for view in results)
    return delimited(2, text(1, op) + arguments + views + text(4, source) + integer(5, is_backward))


def _command(kind: int, *parts: Buffer) -> List[Buffer]:
    """In parts, so that an upload's bytes are copied once."""
    size = sum(map(len, parts))
    inner = header(kind, size)
    return [header(3, len(inner) + size), inner, *parts]


def upload(storage: int, size: int, offset: int, data: Buffer) -> List[Buffer]:
    fields = integer(1, storage) + integer(2, size) + integer(3, offset) + header(4, len(data))
    return _command(1, fields, data)


def define(
    program: int,
    slots: Iterable[Slot],
    calls: Sequence[bytes],
    view_slots: Iterable[int],
    view_offsets: Iterable[int],
) -> List[Buffer]:
    places = {made: place for place, made in enumerate(dict.fromkeys(calls))}
    parts = [
        delimited(1, integer(1, use) + integer(2, DTYPES[dtype]) + integer(3, size))
        for use, dtype, size in slots
    ]
    parts += [*places, _integers(3, map(places.__getitem__, calls))]
    parts += [_integers(4, view_slots), _integers(5, view_offsets)]
    return _command(2, integer(1, program), delimited(2, b"".join(parts)))


def run(
    program: int,
    storages: Iterable[int],
    window_starts: Iterable[int],
    reals: Sequence[float],
    integers: Iterable[int],
) -> List[Buffer]:
    places = _integers(2, storages) + _integers(3, window_starts)
    return _command(3, integer(1, program), places, _reals(4, reals), _integers(5, integers))


def free(storages: Sequence[int]) -> List[Buffer]:
    return _command(4, _integers(1, storages)) if storages else []


def label(storage: int, name: str, is_optimizer_state: bool) -> List[Buffer]:
    return _command(5, integer(1, storage), text(2, name), integer(3, is_optimizer_state))


def hello(handle: str, process: int) -> bytes:
    return delimited(1, integer(1, VERSION) + text(2, handle) + integer(3, process))


def request(number: int, parts: Iterable[Buffer]) -> bytes:
    return b"".join([integer(2, number), *parts])


def read(storage: int, offset: int, size: int) -> bytes:
    return delimited(4, integer(1, storage) + integer(2, offset) + integer(3, size))


CLOSE = integer(5, True)
