"""Indexing and searching, and the ops whose sizes depend on values. These read one count."""

import itertools
import math
from typing import Any, List, Optional, Sequence, Tuple

import torch

from berth.torch._calls import ServerOp, record_own
from berth.torch._kernels import assign, aten, device, empty, kernel

_index = ServerOp(aten.index.Tensor, "index.Tensor")
_index_put = ServerOp(aten.index_put_.default, "index_put", is_in_place=True)


def count_to(count: int) -> Any:
    numbers = empty([count], torch.int64)
    record_own("count", [numbers])
    return numbers


@kernel("arange.start_out")
def _arange(start: Any, end: Any, step: Any = 1, *, out: Any) -> Any:
    count = len(torch.arange(start, end, step, dtype=out.dtype, device="meta"))
    if out.is_floating_point():
        return assign(out, count_to(count).double() * step + start)
    return assign(out, count_to(count) * int(step) + int(start))


@kernel("linspace.out")
def _linspace(start: Any, end: Any, steps: int, out: Any) -> Any:
    if isinstance(start, complex) or isinstance(end, complex) or not out.is_floating_point():
        return NotImplemented
    weights = count_to(steps).double() / max(steps - 1, 1)
    return assign(
        out, torch.lerp(torch.full_like(weights, start), torch.full_like(weights, end), weights)
    )


@kernel("logspace.out")
def _logspace(start: Any, end: Any, steps: int, base: float = 10, *, out: Any) -> Any:
    if not out.is_floating_point():
        return NotImplemented
    return assign(
        out, base ** torch.linspace(start, end, steps, dtype=torch.float64, device=device())
    )


@kernel("eye.out", "eye.m_out")
def _eye(rows: int, columns: Optional[int] = None, *, out: Any) -> Any:
    return assign(out, count_to(rows)[:, None] == count_to(rows if columns is None else columns))


@kernel("equal")
def _equal(self: Any, other: Any) -> bool:
    return bool(self.shape == other.shape and (self == other).all())


@kernel("nonzero")
def _nonzero(self: Any) -> Any:
    count = int((self != 0).sum())
    return (
        torch.nonzero_static(self, size=count)
        if self.dim() and count
        else empty([count, self.dim()], torch.int64)
    )


@kernel("masked_select")
def _masked_select(self: Any, mask: Any) -> Any:
    if mask.dtype != torch.bool:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    self, mask = torch.broadcast_tensors(self, mask)
    return self.flatten()[mask.flatten()]


@kernel("masked_scatter_")
def _masked_scatter(self: Any, mask: Any, source: Any) -> Any:
    mask = mask.expand(self.shape)
    places = (mask.flatten().cumsum(0) - 1).clamp_min(0).view(self.shape)
    return self.copy_(torch.where(mask, source.flatten()[places], self)) if source.numel() else self


def _is_mask(index: Any) -> bool:
    return index is not None and index.dtype in (torch.bool, torch.uint8)


def _positions(self: Any, indices: Sequence[Any]) -> List[Any]:
    """The indices on the device, with coordinates in place of each mask."""
    positions: List[Any] = []
    for index in indices:
        if _is_mask(index):
            indexed = self.shape[len(positions) : len(positions) + index.dim()]
            if index.shape != indexed:
                raise IndexError(
                    f"The shape of the mask {list(index.shape)} does not match the shape of the "
                    f"indexed tensor {list(self.shape)} at index {len(positions)}"
                )
            positions += index.nonzero().to(self.device).unbind(1)
        else:
            positions.append(None if index is None else index.to(self.device))
    return positions


def _require_same_device(self: Any) -> None:
    if self.is_cpu:
        raise RuntimeError(
            "indices should be either on cpu or on the same device as the indexed tensor (cpu)"
        )


@kernel("index.Tensor")
def _get(self: Any, indices: Sequence[Any]) -> Any:
    _require_same_device(self)
    return _index(self, _positions(self, indices))


@kernel("_index_put_impl_")
def _put(
    self: Any, indices: Sequence[Any], values: Any, accumulate: bool = False, unsafe: bool = False
) -> Any:
    _require_same_device(self)
    if values.dtype != self.dtype:
        raise RuntimeError(
            "Index put requires the source and destination dtypes match, got "
            f"{self.dtype} for the destination and {values.dtype} for the source."
        )
    mask = indices[0] if len(indices) == 1 and _is_mask(indices[0]) else None
    if (
        mask is not None
        and mask.shape == self.shape[: mask.dim()]
        and values.numel() == 1
        and not accumulate
    ):
        spread = mask.to(self.device, torch.bool).view(
            mask.shape + (1,) * (self.dim() - mask.dim())
        )
        return self.masked_fill_(spread, values.view([]))
    positions = _positions(self, indices)
    picked = aten.index.Tensor(
        self.to("meta"), [x if x is None else x.to("meta") for x in positions]
    ).shape
    wanted = itertools.chain(reversed(picked), itertools.repeat(1))
    if any(size not in (1, other) for size, other in zip(reversed(values.shape), wanted)):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values.shape)} cannot be broadcast to "
            f"indexing result of shape {list(picked)}"
        )
    return _index_put(
        self, positions, values.to(self.device) if values.dim() else values, accumulate
    )


@kernel("take")
def _take(self: Any, index: Any) -> Any:
    return self.flatten()[index.flatten()].view(index.shape)


@kernel("put_")
def _put_flat(self: Any, index: Any, source: Any, accumulate: bool = False) -> Any:
    flat = self.flatten().index_put([index.flatten()], source.flatten(), accumulate)
    return self.copy_(flat.view(self.shape))


@kernel("scatter_reduce.two")
def _scatter_reduce(
    self: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True
) -> Any:
    aten.scatter_reduce.two(self.to("meta"), dim, index.to("meta"), source.to("meta"), reduce)
    if not include_self:
        limits = (torch.finfo if self.is_floating_point() else torch.iinfo)(self.dtype)
        low, high = (-math.inf, math.inf) if self.is_floating_point() else (limits.min, limits.max)
        self = self.scatter(dim, index, {"prod": 1, "amax": low, "amin": high}.get(reduce, 0))
    result = torch.empty_like(self)
    combiner = "sum" if reduce == "mean" else reduce
    record_own("scatter", [result], self=self, dim=dim, index=index, src=source, reduce=combiner)
    if reduce != "mean":
        return result
    counts = torch.full_like(self, include_self).scatter(dim, index, 1, reduce="add").clamp_min(1)
    return result.div_(counts, rounding_mode=None if self.is_floating_point() else "floor")


@kernel("index_reduce")
def _index_reduce(
    self: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True
) -> Any:
    line = [1] * source.dim()
    if line:
        line[dim] = -1
    spread = index.long().view(line).expand(source.shape)
    return _scatter_reduce(self, dim, spread, source, reduce, include_self)


@kernel("searchsorted.Tensor", "searchsorted.Scalar")
def _search(
    ordered: Any,
    values: Any,
    out_int32: bool = False,
    right: bool = False,
    side: Optional[str] = None,
    sorter: Any = None,
) -> Any:
    if not isinstance(values, torch.Tensor):
        values = torch.full((), values, dtype=torch.result_type(ordered, values), device=device())
    ordered = ordered if sorter is None else ordered.gather(-1, sorter)
    rows = values.reshape(values.numel()) if ordered.dim() == 1 else values
    length, found = ordered.shape[-1], torch.zeros_like(rows, dtype=torch.int64)
    for bit in reversed(range(length.bit_length())):
        tried = found + (1 << bit)
        last = ordered.gather(-1, tried.clamp_max(length) - 1)
        is_beyond = last > rows if right or side == "right" else last >= rows
        found = torch.where(is_beyond | (tried > length), found, tried)
    return found.view(values.shape).to(torch.int32 if out_int32 else torch.int64)


@kernel("bucketize.Tensor", "bucketize.Scalar")
def _bucketize(values: Any, boundaries: Any, **options: Any) -> Any:
    return _search(boundaries, values, **options)


@kernel("repeat_interleave.Tensor")
def _repeat(repeats: Any, output_size: Optional[int] = None) -> Any:
    if output_size is None:
        least, output_size = (
            torch.stack([repeats.min(), repeats.sum()]).tolist() if len(repeats) else (0, 0)
        )
        if least < 0:
            raise RuntimeError("repeats can not be negative")
    return _search(repeats.cumsum(0), count_to(output_size or 0), right=True).to(repeats.dtype)


@kernel("bincount")
def _bincount(self: Any, weights: Any = None, minlength: int = 0) -> Any:
    if self.dim() != 1 or self.is_floating_point():
        return NotImplemented
    size = max(int(self.max()) + 1 if len(self) else 0, minlength)
    if weights is None:
        weights = torch.ones_like(self, dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    return weights.new_zeros(size).index_add(0, self.long(), weights)


@kernel("histc")
def _histogram(self: Any, bins: int = 100, low: float = 0, high: float = 0) -> Any:
    if low == high and self.numel():
        low, high = torch.stack(self.aminmax()).tolist()
    if low == high:
        low, high = low - 1, high + 1
    flat = self.flatten()
    is_inside = (flat >= low) & (flat <= high)
    places = ((flat - low) * bins / (high - low)).long().clamp(0, bins - 1)
    return self.new_zeros(bins).index_add(0, places, is_inside.to(self.dtype))


def _runs(flat: Any) -> Tuple[Any, Any, Any]:
    """Of equal neighbours: each run's value, each element's run, and each run's length."""
    starts = torch.ones_like(flat, dtype=torch.bool)
    starts[1:] = flat[1:] != flat[:-1]
    values, runs = flat[starts], starts.cumsum(0) - 1
    return values, runs, runs.new_zeros(len(values)).index_add(0, runs, torch.ones_like(runs))


@kernel("unique_consecutive")
def _unique_neighbours(
    self: Any, inverse: bool = False, counts: bool = False, dim: Optional[int] = None
) -> Any:
    if dim is not None:
        return NotImplemented
    values, runs, lengths = _runs(self.flatten())
    return values, runs.view(self.shape), lengths


@kernel("_unique2")
def _unique(self: Any, *wanted: bool) -> Any:
    ordered, order = self.flatten().sort(stable=True)
    values, runs, lengths = _runs(ordered)
    return values, runs.scatter(0, order, runs).view(self.shape), lengths


@kernel("_unique")
def _unique_without_counts(self: Any, *wanted: bool) -> Any:
    return _unique(self)[:2]


def _picked(self: Any, dim: int, keepdim: bool, place: Any) -> Tuple[Any, Any]:
    """`place` gives a position in each sorted line."""
    values, indices = torch.atleast_1d(self).sort(dim=dim, stable=True)
    at = place(values)
    picked = values.gather(dim, at), indices.gather(dim, at)
    first, second = (x if keepdim and self.dim() else x.squeeze(dim) for x in picked)
    return first, second


@kernel("kthvalue")
def _kth(self: Any, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    if not 1 <= k <= torch.atleast_1d(self).size(dim):
        raise RuntimeError(f"kthvalue(): selected number k out of range for dimension {dim}")
    return _picked(
        self, dim, keepdim, lambda x: torch.full_like(x.narrow(dim, 0, 1), k - 1, dtype=torch.int64)
    )


def _median(skips_nan: bool, self: Any, dim: Optional[int] = None, keepdim: bool = False) -> Any:
    if not self.numel():
        return NotImplemented
    axis = dim or 0

    def middle(ordered: Any) -> Any:
        numbers = (ordered == ordered).sum(axis, keepdim=True)
        half = (numbers - 1).clamp_min(0) // 2
        return half if skips_nan else torch.where(numbers < ordered.size(axis), numbers, half)

    found = _picked(self.flatten() if dim is None else self, axis, keepdim, middle)
    return found[0] if dim is None else found


kernel("median", "median.dim")(lambda *args: _median(False, *args))
kernel("nanmedian", "nanmedian.dim")(lambda *args: _median(True, *args))
