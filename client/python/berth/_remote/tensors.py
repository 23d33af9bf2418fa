"""NumPy's arrays as TensorProtos. Import it after TensorFlow."""

from typing import Any

import numpy as np
from tensorflow.core.framework import tensor_pb2
from tensorflow.python.framework import dtypes

from berth import _wire

_DTYPE, _SHAPE, _CONTENT, _STRINGS = 1, 2, 4, 8


def encode(value: Any, dtype: int) -> bytes:
    """`dtype` is TensorFlow's number. Unlike make_tensor_proto, it copies the elements once."""
    is_text = dtype == dtypes.string.as_datatype_enum
    array = np.asarray(value, dtypes.as_dtype(dtype).as_numpy_dtype, order="C")
    shape = b"".join(_wire.delimited(2, _wire.integer(1, size)) for size in array.shape)
    head = _wire.integer(_DTYPE, dtype) + _wire.delimited(_SHAPE, shape)
    if is_text:
        return head + b"".join(_wire.delimited(_STRINGS, text) for text in array.flat)
    return b"".join([head, _wire.header(_CONTENT, array.nbytes), array.ravel().view("u1").data])


def dtype_of(encoded: _wire.Buffer) -> int:
    return int(next(value for number, value in _wire.fields(encoded) if number == _DTYPE))


def decode(encoded: _wire.Buffer) -> Any:
    """Of a tensor from the server, which always has `tensor_content`."""
    proto = tensor_pb2.TensorProto.FromString(bytes(encoded))
    dtype = dtypes.as_dtype(proto.dtype)
    shape = [axis.size for axis in proto.tensor_shape.dim]
    content = proto.tensor_content
    if dtype != dtypes.string:
        return np.frombuffer(content, dtype.as_numpy_dtype).reshape(shape)
    texts, lengths, offset = np.empty(shape, object), [], 0
    for _ in range(texts.size):  # All the lengths come first.
        length, offset = _wire.read_varint(content, offset)
        lengths.append(length)
    for i, length in enumerate(lengths):
        texts.flat[i] = content[offset : offset + length]
        offset += length
    return texts
