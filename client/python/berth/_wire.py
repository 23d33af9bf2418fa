"""Protocol Buffers' binary format.

The protobuf package would tie the client to one TensorFlow's version of it, and would copy each
tensor twice more in each direction.
"""

import struct
from typing import Any, Iterator, Tuple, Union

Buffer = Union[bytes, memoryview]

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5


def varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def integer(number: int, value: int) -> bytes:
    return varint(number << 3 | _VARINT) + varint(value)


def single(number: int, value: float) -> bytes:
    return varint(number << 3 | _FIXED32) + struct.pack("<f", value)


def double(number: int, value: float) -> bytes:
    return varint(number << 3 | _FIXED64) + struct.pack("<d", value)


def header(number: int, size: int) -> bytes:
    """What comes before the `size` bytes of a string or a message."""
    return varint(number << 3 | _DELIMITED) + varint(size)


def delimited(number: int, value: Buffer) -> bytes:
    return header(number, len(value)) + value


def text(number: int, value: str) -> bytes:
    return delimited(number, value.encode())


def read_varint(data: Buffer, offset: int) -> Tuple[int, int]:
    """The value, as an int64, and the offset after it."""
    value = 0
    for shift in range(0, 70, 7):
        if offset >= len(data):
            break
        byte = data[offset]
        offset += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (value - (1 << 64) if value >> 63 else value), offset
    raise ValueError("a number is cut short")


def fields(message: Buffer) -> Iterator[Tuple[int, Any]]:
    """Each field's number, with an int or a view of its bytes. Raises ValueError if malformed."""
    data, offset = memoryview(message), 0
    while offset < len(data):
        tag, offset = read_varint(data, offset)
        kind = tag & 7
        if kind == _VARINT:
            value, offset = read_varint(data, offset)
            yield tag >> 3, value
            continue
        if kind == _DELIMITED:
            size, offset = read_varint(data, offset)
        elif kind in (_FIXED32, _FIXED64):
            size = 4 if kind == _FIXED32 else 8
        else:
            raise ValueError(f"field {tag >> 3} is of no known kind")
        if not 0 <= size <= len(data) - offset:
            raise ValueError(f"field {tag >> 3} is cut short")
        yield tag >> 3, data[offset : offset + size]
        offset += size
