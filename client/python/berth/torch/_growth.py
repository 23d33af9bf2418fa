"""One program for recordings that differ in a few sizes or offsets, as those of a decoder do.

A view that has varied is loaded into a padded temporary, or stored from one, with its sizes,
strides and offset as parameters. The op in between sees only the padded shapes. That is done only
for ops whose results the padding cannot change.
"""

import functools
import math
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

import torch

from berth.torch._protocol import (
    EXISTING,
    INTEGER_PARAMETER,
    REALS,
    TEMPORARY,
    TENSORS,
    WINDOW,
    View,
)
from berth.torch._recording import Argument, Call, Recording, has_place

_EXACT_VARIANTS = 2
_MOST_OUTLINES = 64
_MOST_AXES = 8
_LEAST_PADDED = 128

_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
# What their padding must hold.
_FILLS = {
    **dict.fromkeys(["berth.copy", "berth.count", "cat", "bmm", _ATTENTION], 0.0),
    **dict.fromkeys(["sum", "any", "cumsum"], 0.0),
    **dict.fromkeys(["_softmax", "_log_softmax"], -math.inf),
    "all": 1.0,
}
# Only their indices may be padded.
_LOOKUPS = {"index", "gather", "embedding"}
_DIVISIONS = {"div", "floor_divide", "remainder", "fmod"}


class _Operand(NamedTuple):
    view: View
    slot: int
    offset: int
    varies: bool = False
    padded_axes: Tuple[int, ...] = ()

    def padded(self) -> Tuple[int, ...]:
        """By up to a quarter, past the least size."""
        sizes = list(self.view[1])
        for axis in self.padded_axes:
            unit = max(_LEAST_PADDED, 1 << max(sizes[axis].bit_length() - 3, 0))
            sizes[axis] = -(-sizes[axis] // unit) * unit
        return tuple(sizes)


class General(NamedTuple):
    """The slots keep their places, but may be larger, and temporaries follow them."""

    recording: Recording
    integers: List[int]


def _dense(dtype: Any, sizes: Sequence[int]) -> View:
    return dtype, tuple(sizes), tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))


def _strides(view: View) -> List[int]:
    return [stride if size > 1 else 0 for size, stride in zip(view[1], view[2])]


def _axis(call: Call) -> int:
    return next(int(values[0]) for name, _, values in call.arguments if name == "dim")


def _line_up(operands: Sequence[_Operand]) -> bool:
    """Whether they still broadcast when padded. One that was 1 earlier may be padded alone."""
    axes = {(i, n) for x in operands for i, n in enumerate(reversed(x.padded())) if n != 1}
    return len(axes) == len({i for i, _ in axes})


def _takes_padding(call: Call, operands: Sequence[_Operand]) -> bool:
    name = call.op.partition(".")[0] if not call.op.startswith("berth.") else call.op
    padded = [operand for operand in operands if operand.padded_axes]
    # A size of 1 may be broadcast, which its padding would not be.
    if any(x.view[1][axis] == 1 for x in padded for axis in x.padded_axes):
        return False
    if (call.is_pointwise or name == "berth.copy") and not _line_up(operands):
        return False
    if name in _DIVISIONS and not operands[-1].view[0].is_floating_point:
        return not padded
    if name == "index_select":
        return _axis(call) % len(operands[0].view[1]) not in operands[0].padded_axes
    if name in _LOOKUPS:
        return not operands[0].padded_axes
    if name == _ATTENTION and any(axis == 3 for axis in operands[0].padded_axes):
        return False
    return not padded or call.is_pointwise or name in _FILLS


@functools.lru_cache(maxsize=1024)
def _call(
    op: str, arguments: Tuple[Argument, ...], results: Tuple[Any, ...], source: str = ""
) -> Call:
    return Call(op, arguments, results, source=source)


class _Rewriter:
    def __init__(self, slots: Sequence[Any], integers: Sequence[int]) -> None:
        self._slots, self._given = list(slots), iter(integers)
        self._calls: List[Call] = []
        self._operands: List[_Operand] = []
        self._integers: List[int] = []

    def finish(self) -> General:
        places = tuple(x.slot for x in self._operands)
        offsets = tuple(x.offset for x in self._operands)
        return General(
            Recording(tuple(self._slots), tuple(self._calls), places, offsets), self._integers
        )

    def add(self, call: Call, operands: List[_Operand]) -> None:
        own = [next(self._given) for _, kind, _ in call.arguments if kind == INTEGER_PARAMETER]
        if not any(operand.varies for operand in operands):
            self._emit(call, operands, own)
        elif call.op == "cat" and len({operand.view[0] for operand in operands}) == 1:
            self._join(call, operands[:-1], operands[-1])
        else:
            self._surround(call, iter(operands), own)

    def _emit(self, call: Call, operands: Sequence[_Operand], integers: Sequence[int]) -> None:
        self._calls.append(call)
        self._operands += operands
        self._integers += integers

    def _temporary(self, like: _Operand) -> _Operand:
        dtype, sizes = like.view[0], like.padded()
        self._slots.append((TEMPORARY, dtype, math.prod(sizes) * dtype.itemsize))
        return _Operand(_dense(dtype, sizes), len(self._slots) - 1, 0)

    def _geometry(self, x: _Operand) -> Tuple[_Operand, Tuple[Argument, ...], List[int]]:
        """Its slot as rows that are moved whole, and which of them it takes."""
        dtype, sizes, strides = x.view[0], list(x.view[1]), _strides(x.view)
        capacity, row = self._slots[x.slot][2] // dtype.itemsize, 1
        is_run = bool(sizes) and strides[-1] == 1 and len(sizes) - 1 not in x.padded_axes
        if is_run and not any(n % sizes[-1] for n in (capacity, x.offset, *strides[:-1])):
            row = sizes.pop()
        rows = _Operand(_dense(dtype, [capacity // row, row]), x.slot, 0)
        names = [
            "offset",
            *(f"{part}{axis}" for axis in range(len(sizes)) for part in ("size", "stride")),
        ]
        numbers = [
            x.offset // row,
            *(n for size, step in zip(sizes, strides) for n in (size, step // row)),
        ]
        arguments = [
            ("rows", TENSORS, (rows.view,)),
            *((name, INTEGER_PARAMETER, ()) for name in names),
        ]
        return rows, tuple(arguments), numbers

    def _load(self, x: _Operand, fill: float = 0) -> _Operand:
        if not x.varies:
            return x
        (rows, arguments, numbers), loaded = self._geometry(x), self._temporary(x)
        if fill and x.padded_axes:
            arguments += (("fill", REALS, (fill,)),)
        self._emit(_call("berth.load", arguments, (loaded.view,)), [rows, loaded], numbers)
        return loaded

    def _store(self, source: _Operand, target: _Operand) -> None:
        rows, arguments, numbers = self._geometry(target)
        arguments += (("source", TENSORS, (source.view,)),)
        self._emit(_call("berth.store", arguments, (rows.view,)), [rows, source, rows], numbers)

    def _join(self, call: Call, parts: List[_Operand], whole: _Operand) -> None:
        (dtype, _, strides), offset, axis = whole.view, whole.offset, _axis(call)
        for part in parts:
            view = dtype, part.view[1], strides
            self._store(
                self._load(part), _Operand(view, whole.slot, offset, True, part.padded_axes)
            )
            offset += part.view[1][axis] * strides[axis]

    def _surround(self, call: Call, operands: Iterator[_Operand], integers: List[int]) -> None:
        fill = _FILLS.get(call.op.partition(".")[0], 0)
        arguments, used, given = [], [], {}
        for name, kind, values in call.arguments:
            if kind == TENSORS:
                views = []
                for view in values:
                    if has_place(view):
                        given[name] = next(operands)
                        used.append(
                            self._load(given[name], -math.inf if name == "attn_mask" else fill)
                        )
                        view = used[-1].view
                    views.append(view)
                values = tuple(views)
            arguments.append((name, kind, values))
        if call.op == _ATTENTION and "attn_mask" not in given and 2 in given["key"].padded_axes:
            used.append(self._mask_for(given["key"]))
            arguments.append(("attn_mask", TENSORS, (used[-1].view,)))
        results, stores = [], []
        for view in call.results:
            if has_place(view):
                target = next(operands)
                used.append(self._temporary(target) if target.varies else target)
                view = used[-1].view
                if target.varies:
                    stores.append((used[-1], target))
            results.append(view)
        self._emit(_call(call.op, tuple(arguments), tuple(results), call.source), used, integers)
        for source, target in stores:
            self._store(source, target)

    def _mask_for(self, keys: _Operand) -> _Operand:
        """0 for each key, and -inf for their padding."""
        zero = self._temporary(_Operand((torch.float32, (), ()), 0, 0))
        return self._load(
            _Operand((torch.float32, (keys.view[1][2],), (0,)), zero.slot, 0, True, (0,)), -math.inf
        )


class _History:
    """What has varied among the recordings of one outline."""

    def __init__(self, first: Recording) -> None:
        self._first, self.count = first, 0
        self._slots: Set[int] = set()
        self._views: Dict[int, Set[int]] = {}  # With the axes whose size has.

    def note(self, recording: Recording) -> None:
        self.count += 1
        first, at = self._first, 0
        self._slots.update(
            i for i, (a, b) in enumerate(zip(first.slots, recording.slots)) if a != b
        )
        for old_call, call in zip(first.calls, recording.calls):
            for old, view in zip(old_call.views, call.views):
                is_moved = first.offsets[at] != recording.offsets[at]
                if (
                    is_moved
                    or recording.places[at] in self._slots
                    or (old[1], _strides(old)) != (view[1], _strides(view))
                ):
                    axes = [i for i, (a, b) in enumerate(zip(old[1], view[1])) if a != b]
                    self._views.setdefault(at, set()).update(axes)
                at += 1

    def rewrite(
        self, recording: Recording, integers: Sequence[int], wholes: Sequence[Tuple[int, int]]
    ) -> Optional[General]:
        slots, per_call, at = list(recording.slots), [], 0
        for i in self._slots:
            if slots[i][0] == WINDOW:
                slots[i] = EXISTING, slots[i][1], wholes[i][0]
        # What has not varied is taken from the first: an axis of size 1 can have any stride.
        for call, latest in zip(self._first.calls, recording.calls):
            operands = []
            for first_view, latest_view in zip(call.views, latest.views):
                view = latest_view if at in self._views else first_view
                slot, offset = recording.places[at], recording.offsets[at]
                if slots[slot][0] != recording.slots[slot][0]:
                    offset += wholes[slot][1] // view[0].itemsize
                axes = tuple(sorted(self._views.get(at, ())))
                operands.append(_Operand(view, slot, offset, at in self._views, axes))
                at += 1
            if not self._can_rewrite(call, operands, slots):
                return None
            per_call.append(operands)
        for operand in (x for operands in per_call for x in operands if x.slot in self._slots):
            use, dtype, size = slots[operand.slot]
            if use != EXISTING and math.prod(operand.view[1]) * dtype.itemsize == size:
                slots[operand.slot] = use, dtype, math.prod(operand.padded()) * dtype.itemsize
        rewriter = _Rewriter(slots, integers)
        for call, operands in zip(self._first.calls, per_call):
            rewriter.add(call, operands)
        return rewriter.finish()

    @staticmethod
    def _can_rewrite(call: Call, operands: List[_Operand], slots: Sequence[Any]) -> bool:
        varying = [x for x in operands if x.varies]
        if not varying:
            return True
        arguments = len(operands) - sum(map(has_place, call.results))
        return (
            not call.is_backward
            and not any(writes for _, _, writes in call.reaches[:arguments])
            and all(len(x.view[1]) <= _MOST_AXES and x.view[0] == slots[x.slot][1] for x in varying)
            and _takes_padding(call, operands)
        )


class Growth:
    def __init__(self) -> None:
        self._histories: Dict[Any, _History] = {}

    def generalize(
        self, recording: Recording, integers: Sequence[int], wholes: Sequence[Tuple[int, int]]
    ) -> Optional[General]:
        """For a recording that has no program. `wholes` has each storage's bytes, and where its
        window would start.
        """
        uses = tuple(
            (EXISTING if use == WINDOW else use, dtype) for use, dtype, _ in recording.slots
        )
        outline = uses, recording.places, tuple(call.outline for call in recording.calls)
        history = self._histories.pop(outline, None) or _History(recording)
        if len(self._histories) == _MOST_OUTLINES:
            del self._histories[next(iter(self._histories))]
        self._histories[outline] = history
        history.note(recording)
        return (
            history.rewrite(recording, integers, wholes)
            if history.count > _EXACT_VARIANTS
            else None
        )
