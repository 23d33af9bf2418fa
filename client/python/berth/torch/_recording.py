"""Ops as the server is told them."""

from typing import Any, List, NamedTuple, Optional, Sequence, Tuple

from berth.torch import _protocol
from berth.torch._protocol import TENSORS, Slot, View

# Its name, its kind in the protocol, and its values.
Argument = Tuple[str, int, Any]


def span_of(sizes: Sequence[int], strides: Sequence[int]) -> int:
    """In elements, from the first to past the last."""
    return 0 if 0 in sizes else 1 + sum((size - 1) * step for size, step in zip(sizes, strides))


def has_place(view: Optional[View]) -> bool:
    return view is not None and 0 not in view[1]


class Call(bytes):
    """An op with all but the places of its views and its parameters. Compares as its message."""

    op: str
    arguments: List[Argument]
    results: Sequence[Optional[View]]
    source: str
    is_backward: bool
    is_pointwise: bool
    # Those that have a place, and for each: its type, the bytes it spans, and if it is written.
    views: List[View]
    reaches: List[Tuple[Any, int, bool]]
    # Equal for calls that differ only in the sizes and strides of those.
    outline: str

    def __new__(
        cls,
        op: str,
        arguments: Sequence[Argument],
        results: Sequence[Optional[View]],
        written: Sequence[str] = (),
        source: str = "",
        is_backward: bool = False,
        is_pointwise: bool = False,
    ) -> "Call":
        encoded = b"".join(_protocol.argument(*argument) for argument in arguments)
        self = super().__new__(cls, _protocol.call(op, encoded, results, source, is_backward))
        self.op, self.arguments, self.results = op, list(arguments), results
        self.source, self.is_backward, self.is_pointwise = source, is_backward, is_pointwise
        self.views, self.reaches, outline = [], [], []
        for name, kind, values in [*arguments, ("", TENSORS, results)]:
            if kind == TENSORS:
                placed = [view for view in values if has_place(view)]
                writes = not name or name in written
                self.views += placed
                self.reaches += [(x[0], span_of(*x[1:]) * x[0].itemsize, writes) for x in placed]
                values = [(x[0], len(x[1])) if has_place(x) else x for x in values]
            outline.append((name, kind, values))
        self.outline = repr((op, outline, source, is_backward))
        return self


class Recording(NamedTuple):
    """A program. The last two have an entry for each view of each call."""

    slots: Tuple[Slot, ...]
    calls: Tuple[Call, ...]
    places: Tuple[int, ...]
    offsets: Tuple[int, ...]
