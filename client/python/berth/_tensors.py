"""NumPy arrays to and from TensorChunk messages."""

from typing import Any, Iterator, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from berth import _wire
from berth._wire import Buffer

CHUNK_BYTES = 1 << 20

# tensorflow.DataType, and the NumPy type that stands for each. A reference type is 100 more.
STRING, BFLOAT16 = 7, 14
_NUMPY_TYPES = {
    1: "float32",
    2: "float64",
    3: "int32",
    4: "uint8",
    5: "int16",
    6: "int8",
    STRING: "object",
    9: "int64",
    10: "bool",
    BFLOAT16: "float32",
    17: "uint16",
    19: "float16",
    8: "complex64",
    18: "complex128",
    22: "uint32",
    23: "uint64",
}
_NAMES = {**_NUMPY_TYPES, STRING: "string", BFLOAT16: "bfloat16"}
_BY_NAME = {name: dtype for dtype, name in _NAMES.items()}


class TensorSpec(NamedTuple):
    """Stands for a feed of zeros in Session.check. `dtype` is the graph's unless it is given."""

    shape: Sequence[int]
    dtype: Any = None


class Tensor(NamedTuple):
    """A value as it travels."""

    dtype: int
    shape: Sequence[int]
    content: Buffer


def type_name(dtype: int) -> str:
    return _NAMES.get(dtype % 100, f"DataType {dtype}")


def _type_of(kind: Any) -> int:
    """Takes what np.dtype does, "string" and "bfloat16"."""
    if isinstance(kind, str) and kind in _BY_NAME:
        return _BY_NAME[kind]
    kind = np.dtype(kind)
    if kind.kind in "OSUT":
        return STRING
    if kind.name not in _BY_NAME:
        raise TypeError(f"Berth has no type {kind.name}")
    return _BY_NAME[kind.name]


def _encode_strings(array: "np.ndarray[Any, Any]") -> bytes:
    items = [item.encode() if isinstance(item, str) else item for item in array.flat]
    for item in items:
        if not isinstance(item, bytes):
            raise TypeError(f"it takes strings, and got {type(item).__name__}")
    return b"".join([_wire.varint(len(item)) for item in items] + items)


def _to_bfloat16(array: "np.ndarray[Any, Any]") -> "np.ndarray[Any, Any]":
    """Rounds float32 to the nearest, ties to even."""
    bits = array.view(np.uint32)
    rounded = (bits + (0x7FFF + (bits >> 16 & 1))) >> 16
    return np.where(np.isnan(array), 0x7FC0, rounded).astype(np.uint16)


def _convert(array: "np.ndarray[Any, Any]", dtype: int) -> "np.ndarray[Any, Any]":
    """Flat and contiguous. Floats may round, but no integer or truth value may change."""
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind in "OSUTc":
        raise TypeError(f"it takes {type_name(dtype)}, and got {array.dtype.name}")
    flat = array.reshape(-1)
    with np.errstate(invalid="ignore"):
        converted = np.ascontiguousarray(flat, _NUMPY_TYPES[dtype])
    if converted.dtype.kind != "f" and converted.dtype != flat.dtype:
        changed = flat[converted != flat]
        if changed.size:
            raise ValueError(f"it takes {type_name(dtype)}, which cannot hold {changed[0]}")
    return _to_bfloat16(converted) if dtype == BFLOAT16 else converted


def _encode(value: Any, dtype: Optional[int]) -> Tensor:
    if isinstance(value, TensorSpec):
        dtype = dtype if value.dtype is None else _type_of(value.dtype)
        if dtype is None:
            raise TypeError("the graph does not declare its type, so the TensorSpec needs a dtype")
        return Tensor(dtype, value.shape, b"")
    if dtype is None:
        natural = np.asarray(value).dtype
        if not hasattr(value, "dtype"):  # Python's numbers, as tf.constant takes them.
            natural = np.dtype({"f": "float32", "i": "int32"}.get(natural.kind, natural))
        dtype = _type_of(natural)
    if dtype not in _NUMPY_TYPES:
        raise TypeError(f"Berth cannot send {type_name(dtype)}")
    if dtype == STRING:
        array = np.asarray(value, object)  # NumPy's own strings drop their trailing zeros.
        return Tensor(dtype, array.shape, _encode_strings(array))
    array = np.asarray(value)
    return Tensor(dtype, array.shape, _convert(array, dtype).view(np.uint8).data)


def encode(name: str, value: Any, dtype: Optional[int]) -> Tensor:
    """Converts to `dtype` if that is known. Shares the memory of an array that needs no change."""
    try:
        return _encode(value, dtype and dtype % 100)
    except (TypeError, ValueError) as error:
        cls = TypeError if isinstance(error, TypeError) else ValueError
        raise cls(f'the value for "{name}" does not fit: {error}') from None


def chunks(field: int, name: str, tensor: Tensor) -> Iterator[Tuple[bytes, Buffer]]:
    """Each chunk as a message's `field`, in two parts so that the content is copied only once."""
    dims = b"".join(_wire.delimited(2, _wire.integer(1, int(size))) for size in tensor.shape)
    label, layout = _wire.text(1, name), _wire.integer(1, tensor.dtype) + _wire.delimited(2, dims)
    content = memoryview(tensor.content)
    for offset in range(0, len(content) or 1, CHUNK_BYTES):
        piece = content[offset : offset + CHUNK_BYTES]
        more = _wire.integer(3, offset + CHUNK_BYTES < len(content))
        head = layout + _wire.header(4, len(piece))
        head = label + more + _wire.header(2, len(head) + len(piece)) + head
        yield _wire.header(field, len(head) + len(piece)) + head, piece
        label = layout = b""


def decode_shape(message: Buffer) -> Tuple[int, ...]:
    dims = (dim for field, dim in _wire.fields(message) if field == 2)
    return tuple(dict(_wire.fields(dim)).get(1, 0) for dim in dims)


def _decode_strings(content: bytes, array: "np.ndarray[Any, Any]") -> None:
    offset, sizes = 0, []
    for _ in range(array.size):
        size, offset = _wire.read_varint(content, offset)
        sizes.append(size)
    flat = array.reshape(-1)
    for index, size in enumerate(sizes):
        flat[index] = content[offset : offset + size]
        offset += size


def assemble(messages: Iterator[Buffer]) -> Any:
    """Takes one tensor's chunks. A scalar comes back as a NumPy scalar, or as bytes."""
    chunk = dict(_wire.fields(next(messages)))
    tensor = dict(_wire.fields(chunk[2]))
    dtype, shape = tensor[1], decode_shape(tensor.get(2, b""))
    if dtype not in _NUMPY_TYPES:
        raise TypeError(f'"{str(chunk[1], "utf-8")}" is {type_name(dtype)}, which has no value')
    array = np.empty(shape, np.uint16 if dtype == BFLOAT16 else _NUMPY_TYPES[dtype])
    pieces: List[Buffer] = []
    into = None if dtype == STRING else array.reshape(-1).view(np.uint8).data
    while True:
        piece = tensor.get(4, b"")
        if into is None:
            pieces.append(piece)
        else:
            into[: len(piece)] = piece
            into = into[len(piece) :]
        if not chunk.get(3):
            break
        chunk = dict(_wire.fields(next(messages)))
        tensor = dict(_wire.fields(chunk[2]))
    if dtype == STRING:
        _decode_strings(b"".join(pieces), array)
    elif dtype == BFLOAT16:
        array = (array.reshape(-1).astype(np.uint32) << 16).view(np.float32).reshape(shape)
    return array if shape else array[()]
