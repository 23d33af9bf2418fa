"""Turns a GraphDef in Protocol Buffers' text format, a .pbtxt file, into its binary form."""

import codecs
import math
import re
from typing import Dict, List, Tuple

from berth import _wire

# What proto/tensorflow declares, as NAME=NUMBER:TYPE. The server reads no other field.
_DECLARATIONS = {
    "GraphDef": "node=1:NodeDef library=2:FunctionDefLibrary versions=4:VersionDef",
    "VersionDef": "producer=1:int min_consumer=2:int bad_consumers=3:int",
    "NodeDef": "name=1:bytes op=2:bytes input=3:bytes device=4:bytes attr=5:AttrEntry",
    "AttrEntry": "key=1:bytes value=2:AttrValue",
    "NameEntry": "key=1:bytes value=2:bytes",
    "AttrValue": """list=1:ListValue s=2:bytes i=3:int f=4:float b=5:bool type=6:DataType
        shape=7:TensorShapeProto tensor=8:TensorProto placeholder=9:bytes func=10:NameAttrList""",
    "ListValue": """s=2:bytes i=3:int f=4:float b=5:bool type=6:DataType shape=7:TensorShapeProto
        tensor=8:TensorProto func=9:NameAttrList""",
    "NameAttrList": "name=1:bytes attr=2:AttrEntry",
    "FunctionDefLibrary": "function=1:FunctionDef gradient=2:GradientDef",
    "GradientDef": "function_name=1:bytes gradient_func=2:bytes",
    "FunctionDef": """signature=1:OpDef node_def=3:NodeDef ret=4:NameEntry attr=5:AttrEntry
        control_ret=6:NameEntry""",
    "OpDef": """name=1:bytes input_arg=2:ArgDef output_arg=3:ArgDef attr=4:AttrDef
        is_stateful=17:bool control_output=20:bytes""",
    "ArgDef": """name=1:bytes type=3:DataType type_attr=4:bytes number_attr=5:bytes
        type_list_attr=6:bytes is_ref=16:bool""",
    "AttrDef": """name=1:bytes type=2:bytes default_value=3:AttrValue has_minimum=5:bool
        minimum=6:int allowed_values=7:AttrValue""",
    "TensorShapeProto": "dim=2:Dim unknown_rank=3:bool",
    "Dim": "size=1:int name=2:bytes",
    "TensorProto": """dtype=1:DataType tensor_shape=2:TensorShapeProto version_number=3:int
        tensor_content=4:bytes float_val=5:float double_val=6:double int_val=7:int
        string_val=8:bytes scomplex_val=9:float int64_val=10:int bool_val=11:bool
        dcomplex_val=12:double half_val=13:int resource_handle_val=14:ResourceHandleProto
        variant_val=15:VariantTensorDataProto uint32_val=16:int uint64_val=17:int""",
    "ResourceHandleProto": """device=1:bytes container=2:bytes name=3:bytes hash_code=4:int
        maybe_type_name=5:bytes""",
    "VariantTensorDataProto": "type_name=1:bytes metadata=2:bytes tensors=3:TensorProto",
}
SCHEMA: Dict[str, Dict[str, Tuple[int, str]]] = {
    message: {name: (int(n), kind) for name, n, kind in re.findall(r"(\w+)=(\d+):(\w+)", fields)}
    for message, fields in _DECLARATIONS.items()
}
_TYPE_NAMES = """INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8
    QUINT8 QINT32 BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64
    FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4"""
DATA_TYPES = {
    f"DT_{name}{suffix}".encode(): number + more
    for number, name in enumerate(_TYPE_NAMES.split())
    for suffix, more in [("", 0), ("_REF", 100)]
}
_TRUTH = {b"true": 1, b"True": 1, b"t": 1, b"1": 1, b"false": 0, b"False": 0, b"f": 0, b"0": 0}
_CLOSERS = {b"{": b"}", b"<": b">"}
_MAX_NESTING = 100
_TOKEN = re.compile(
    rb"""(?:\s|\#.*)*("[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|[\w.+-]+|\S|)"""
)


def _real(number: int, kind: str, word: bytes) -> bytes:
    value = float(re.sub(rb"(?<=[\d.])[fF]$", b"", word))
    if kind == "double":
        return _wire.double(number, value)
    try:
        return _wire.single(number, value)
    except OverflowError:
        return _wire.single(number, math.copysign(math.inf, value))


class _Parser:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._start = self._end = 0
        self._token = b""  # Empty at the end.
        self._advance()

    def _advance(self) -> bytes:
        found = _TOKEN.match(self._text, self._end)
        assert found
        previous, self._token = self._token, found.group(1)
        self._start, self._end = found.span(1)
        return previous

    def _accept(self, token: bytes) -> bool:
        return self._token == token and bool(self._advance())

    def _expected(self, what: str) -> ValueError:
        line = self._text.count(b"\n", 0, self._start) + 1
        found = repr(self._token[:40].decode(errors="replace")) if self._token else "the end"
        return ValueError(f"line {line}: expected {what}, and found {found}")

    def message(self, kind: str, closer: bytes = b"", depth: int = 0) -> bytes:
        """Fields that the schema lacks are read and dropped."""
        if depth > _MAX_NESTING:
            raise self._expected(f"at most {_MAX_NESTING} levels of nesting")
        encoded: List[bytes] = []
        while self._token != closer:
            if not re.fullmatch(rb"[A-Za-z_]\w*", self._token):
                raise self._expected(f"a field's name or '{closer.decode() or 'node'}'")
            number, field_kind = SCHEMA.get(kind, {}).get(self._advance().decode(), (0, ""))
            self._accept(b":")
            if self._accept(b"["):
                while not self._accept(b"]"):
                    encoded.append(self._value(number, field_kind, depth))
                    self._accept(b",")
            else:
                encoded.append(self._value(number, field_kind, depth))
            if self._token in (b",", b";"):
                self._advance()
        self._advance()
        return b"".join(encoded)

    def _value(self, number: int, kind: str, depth: int) -> bytes:
        if self._token in _CLOSERS and (kind in SCHEMA or not kind):
            value = self.message(kind, _CLOSERS[self._advance()], depth + 1)
        elif self._at_string() and kind in ("bytes", ""):
            value = b""
            while self._at_string():
                value += codecs.escape_decode(self._advance()[1:-1])[0]
        else:
            try:
                value = self._scalar(number, kind)
            except (KeyError, ValueError):
                wanted = "'{'" if kind in SCHEMA else f"a value of type {kind}"
                raise self._expected(wanted if kind else "a value") from None
            self._advance()
            return value
        return _wire.delimited(number, value) if kind else b""

    def _at_string(self) -> bool:
        return len(self._token) > 1 and self._token[:1] in b"\"'"

    def _scalar(self, number: int, kind: str) -> bytes:
        word = self._token
        if kind in ("float", "double"):
            return _real(number, kind, word)
        if kind == "bool":
            return _wire.integer(number, _TRUTH[word])
        if kind == "DataType" and word in DATA_TYPES:
            return _wire.integer(number, DATA_TYPES[word])
        if kind in ("int", "DataType") and -(1 << 63) <= int(word, 0) < 1 << 64:
            return _wire.integer(number, int(word, 0))
        if kind or not re.fullmatch(rb"[\w.+-]+", word):
            raise ValueError
        return b""


def to_binary(text: bytes) -> bytes:
    """Raises ValueError, with the line."""
    return _Parser(text).message("GraphDef")
