"""Random numbers, from a seed and a count of draws that only the client keeps."""

import math
import secrets
from typing import Any, Optional, Tuple

import torch

from berth.torch._calls import record_own
from berth.torch._kernels import assign, device, empty, kernel

_INT64_END = 1 << 63


class _State:
    def __init__(self) -> None:
        self.restart(torch.initial_seed())

    def restart(self, seed: Optional[int] = None) -> None:
        seed = secrets.randbits(63) if seed is None else int(seed)
        self.seed = (seed + _INT64_END) % (2 * _INT64_END) - _INT64_END
        self.draws = 0


state = _State()


def _draw(sizes: Any, dtype: Any, generator: Any, is_normal: bool = False) -> Any:
    """Floats in [0, 1) or normal ones, or integers with 64 random bits."""
    if generator is None:
        seed, offset = state.seed, state.draws
        state.draws += 1
    else:
        seed, offset = (
            torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator).item(),
            0,
        )
    drawn = empty(sizes, dtype)
    record_own("random", [drawn], ["seed", "offset"], seed=seed, offset=offset, is_normal=is_normal)
    return drawn


def _reals(like: Any, generator: Any, is_normal: bool = False) -> Any:
    dtype = torch.float64 if like.dtype == torch.float64 else torch.float32
    return _draw(like.shape, dtype, generator, is_normal)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise RuntimeError(fault)


@kernel("uniform_")
def _uniform(self: Any, low: float = 0, high: float = 1, generator: Any = None) -> Any:
    if not self.is_floating_point():
        return NotImplemented
    _require(
        low <= high,
        f"uniform_ expects to return a [from, to) range, but found from={low} > to={high}",
    )
    values = (_reals(self, generator) * (high - low) + low).to(self.dtype)
    return self.copy_(values.masked_fill(values >= high, low))  # Rounding may reach the end.


@kernel("normal_")
def _normal(self: Any, mean: float = 0, std: float = 1, generator: Any = None) -> Any:
    if not self.is_floating_point():
        return NotImplemented
    _require(std >= 0, f"normal expects std >= 0.0, but found std {std}")
    return self.copy_(_reals(self, generator, True) * std + mean)


@kernel("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def _normal_around(mean: Any, std: Any = 1.0, generator: Any = None) -> Any:
    return torch.empty_like(mean + std).normal_(generator=generator) * std + mean


@kernel("bernoulli_.float", "bernoulli_.Tensor")
def _bernoulli(self: Any, p: Any = 0.5, generator: Any = None) -> Any:
    if isinstance(p, torch.Tensor):
        return self.copy_(_reals(self, generator) < p.to(device()))
    _require(0 <= p <= 1, f"bernoulli_ expects p to be in [0, 1], but got p={p}")
    return self.copy_(_reals(self, generator) < p)


@kernel("native_dropout")
def _dropout(x: Any, p: float, train: Optional[bool]) -> Tuple[Any, Any]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = _reals(x, None) >= p
    return x * kept * (0 if p == 1 else 1 / (1 - p)), kept


@kernel("native_dropout_backward")
def _dropout_gradient(gradient: Any, kept: Any, scale: float) -> Any:
    return gradient * kept * scale


@kernel("exponential_")
def _exponential(self: Any, rate: float = 1, generator: Any = None) -> Any:
    _require(rate > 0, f"exponential_ expects lambda > 0.0, but found lambda={rate}")
    values = -torch.log1p(-_reals(self, generator)) / rate
    return self.copy_(values.clamp_min(torch.finfo(self.dtype).tiny))


@kernel("cauchy_")
def _cauchy(self: Any, median: float = 0, sigma: float = 1, generator: Any = None) -> Any:
    return self.copy_(torch.tan((_reals(self, generator) - 0.5) * math.pi) * sigma + median)


@kernel("log_normal_")
def _log_normal(self: Any, mean: float = 1, std: float = 2, generator: Any = None) -> Any:
    return self.copy_(torch.exp(_reals(self, generator, True) * std + mean))


@kernel("geometric_")
def _geometric(self: Any, p: float, generator: Any = None) -> Any:
    _require(0 < p < 1, f"geometric_ expects p to be in (0, 1), but got p={p}")
    return self.copy_(torch.floor(torch.log1p(-_reals(self, generator)) / math.log1p(-p)) + 1)


def _end_of(dtype: Any) -> int:
    """Past the integers that all fit in the type."""
    if dtype.is_floating_point:
        return int(2 / torch.finfo(dtype).eps) + 1
    return 2 if dtype == torch.bool else int(torch.iinfo(dtype).max) + 1


@kernel("random_.from")
def _integers(self: Any, low: int, high: Optional[int] = None, generator: Any = None) -> Any:
    high = _end_of(self.dtype) if high is None else high
    _require(
        low < high, f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}"
    )
    if high - low > _INT64_END:
        return NotImplemented
    bits = _draw(self.shape, torch.int64, generator) & (_INT64_END - 1)
    return self.copy_((bits if high - low == _INT64_END else bits % (high - low)) + low)


@kernel("random_", "random_.to")
def _integers_from_zero(self: Any, high: Optional[int] = None, generator: Any = None) -> Any:
    return _integers(self, 0, high, generator)


@kernel("randperm.generator_out")
def _permutation(count: int, generator: Any, out: Any) -> Any:
    return assign(out, _draw([count], torch.int64, generator).argsort())


@kernel("multinomial")
def _multinomial(self: Any, count: int, replacement: bool = False, generator: Any = None) -> Any:
    _require(self.dim() in (1, 2), "prob_dist must be 1 or 2 dim")
    _require(count > 0, "cannot sample n_sample <= 0 samples")
    _require(
        replacement or count <= self.shape[-1],
        "cannot sample n_sample > prob_dist.size(-1) samples without replacement",
    )
    totals = self.sum(-1)
    is_valid = (self >= 0).all() & (totals > 0).all() & totals.isfinite().all()
    record_own(
        "require",
        [empty([], torch.bool)],
        condition=is_valid,
        message="probability tensor contains either `inf`, `nan` or element < 0, or sums to 0",
    )
    if replacement and count > 1:
        bounds = self.double().cumsum(-1)
        picks = _draw([*self.shape[:-1], count], torch.float64, generator) * bounds[..., -1:]
        return torch.searchsorted(bounds, picks, right=True)
    waits = torch.empty_like(self, dtype=torch.promote_types(self.dtype, torch.float32))
    return (self / waits.exponential_(generator=generator)).topk(count).indices
