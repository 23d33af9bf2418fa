"""Graphs in each form that a session takes, and what the client must know of them."""

import os
import re
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

from berth import _wire
from berth._errors import InvalidArgumentError
from berth._tensors import CHUNK_BYTES

_NODE = 1  # Of a GraphDef.
# Their `dtype` is the type of their value.
_TYPED_OPS = {
    "Const",
    "Placeholder",
    "PlaceholderV2",
    "PlaceholderWithDefault",
    "ReadVariableOp",
    "VarHandleOp",
    "Variable",
    "VariableV2",
}
# A binary graph with a node has the last: it is the tag of the node's op.
_BINARY = re.compile(rb"[\x00-\x08\x12]")


def is_tf_graph(graph: object) -> bool:
    return hasattr(graph, "as_graph_def") and hasattr(graph, "version")


def _declared_type(node: memoryview) -> Optional[int]:
    for field, raw in _wire.fields(node):
        entry = dict(_wire.fields(raw)) if field == 5 else {}
        if entry.get(1) == b"dtype":
            return dict(_wire.fields(entry.get(2, b""))).get(6)
    return None


class Addition:
    """The functions of a graph, and those of its nodes that are not in `known`.

    `parse` turns the text format into the binary one.
    """

    def __init__(self, graph: Any, known: Set[str], parse: Callable[[bytes], bytes]) -> None:
        self.names: List[str] = []
        self.types: Dict[str, int] = {}  # Of the nodes that declare one.
        self._fields: List[Tuple[int, memoryview]] = []
        source = "the graph"
        if isinstance(graph, (str, os.PathLike)):
            source, data = str(graph), Path(graph).read_bytes()
        elif isinstance(graph, (bytes, bytearray, memoryview)):
            data = bytes(graph)
        elif is_tf_graph(graph):
            data = graph.as_graph_def().SerializeToString()
        elif hasattr(graph, "SerializeToString") and hasattr(graph, "node"):
            data = graph.SerializeToString()
        else:
            raise TypeError(
                "a graph is a GraphDef, its bytes, a path or a tf.Graph, and not "
                + type(graph).__name__
            )
        try:
            is_text = isinstance(graph, (str, os.PathLike, bytes)) and not _BINARY.search(data)
            self._read(parse(data) if is_text and data else data, known)
            if is_text and data.strip() and not self._fields:
                raise ValueError("it has no nodes")
        except (TypeError, ValueError, InvalidArgumentError) as error:
            cause = "it is another kind of message" if isinstance(error, TypeError) else error
            raise ValueError(f"{source} is not a GraphDef: {cause}") from None

    def _read(self, data: bytes, known: Set[str]) -> None:
        for field, raw in _wire.fields(data):
            if field == _NODE:
                node = dict(_wire.fields(raw))
                name, op = str(node.get(1, b""), "utf-8"), str(node.get(2, b""), "utf-8", "replace")
                if not name or not re.fullmatch(r"[!-~]+", op):
                    raise ValueError("a node lacks its name or its op")
                if name in known:
                    continue
                self.names.append(name)
                dtype = _declared_type(raw) if op in _TYPED_OPS else None
                if dtype:
                    self.types[name] = dtype
            if not isinstance(raw, int):
                self._fields.append((field, raw))

    def pieces(self) -> Iterator[bytes]:
        """GraphDefs that add up to the whole, each about a chunk or one large node."""
        piece = bytearray()
        for field, raw in self._fields:
            if piece and len(piece) + len(raw) > CHUNK_BYTES:
                yield bytes(piece)
                piece.clear()
            piece += _wire.header(field, len(raw))
            piece += raw
        yield bytes(piece)
