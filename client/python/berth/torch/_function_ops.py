"""Functions of elements that are spelled with the server's, special ones in float64."""

import functools
import math
from typing import Any, Callable, Dict, Sequence, Tuple

import torch

from berth.torch._index_ops import count_to
from berth.torch._kernels import device, kernel


def _special(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The formula gets its tensors broadcast, and in float64."""

    def add(formula: Callable[..., Any]) -> Callable[..., Any]:
        def compute(*args: Any) -> Any:
            dtype = torch.result_type(args[0], args[-1])
            if dtype.is_complex:
                return NotImplemented
            wide = [torch.as_tensor(x, dtype=torch.float64).to(device()) for x in args]
            result = formula(*torch.broadcast_tensors(*wide))
            return result.to(dtype if dtype.is_floating_point else torch.get_default_dtype())

        kernel(*names)(compute)
        return formula

    return add


@_special("angle")
def _angle(x: Any) -> Any:
    return torch.where(x.isnan(), x, (x < 0).to(x.dtype) * math.pi)


@_special("special_ndtri")
def _normal_quantile(p: Any) -> Any:
    """2p - 1 has lost the digits of a small p, so Newton's steps on the logarithm restore them."""
    tail = torch.minimum(p, 1 - p)
    x = torch.where(
        tail < 1e-10, -(-2 * tail.log()).sqrt(), math.sqrt(2) * torch.erfinv(2 * tail - 1)
    )
    for _ in range(4):
        scaled = _scaled_erfc(-x / math.sqrt(2)) / 2
        x = x - (scaled.log() - x * x / 2 - tail.log()) * scaled * math.sqrt(2 * math.pi)
    x = x.masked_fill(tail == 0, -math.inf)
    return torch.where(p > 0.5, -x, x)


@_special("special_erfcx")
def _scaled_erfc(x: Any) -> Any:
    half, series = 0.5 / (x * x), 1
    for k in 11, 9, 7, 5, 3, 1:
        series = 1 - k * half * series
    return torch.where(x > 25, series / (x * math.sqrt(math.pi)), (x * x).exp() * x.erfc())


@_special("special_spherical_bessel_j0")
def _spherical_bessel(x: Any) -> Any:
    return (x.sin() / x).masked_fill(x == 0, 1).masked_fill(x.isinf(), 0)


def _scaled_bessel(order: int, x: Any) -> Any:
    """exp(-|x|) I(x): its power series, or else its asymptotic one."""
    size, near, far = x.abs(), 1, 1
    for k in range(40, 0, -1):
        near = 1 + near * size * size / (4 * k * (k + order))
    for k in range(20, 0, -1):
        far = 1 + far * ((2 * k - 1) ** 2 - 4 * order) / (8 * k) / size
    value = torch.where(
        size < 20, near * (size / 2) ** order * (-size).exp(), far / (2 * math.pi * size).sqrt()
    )
    return value * x.sign() if order else value


for _order, _names in enumerate([["i0"], ["special_i1"]]):
    _scaled = functools.partial(_scaled_bessel, _order)
    _special(f"special_i{_order}e")(_scaled)
    _special(*_names, f"special_modified_bessel_i{_order}")(
        lambda x, f=_scaled: f(x) * x.abs().exp()
    )

# B(2k) / (2k)!
_BERNOULLI = [1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000]


@_special("special_zeta")
def _zeta(s: Any, q: Any) -> Any:
    """By Euler and Maclaurin, after enough terms to take the least q past 12."""
    least = q.nan_to_num(0, 0, 0).min().item() if q.numel() else 0
    count = 12 + min(math.ceil(max(-least, 0)), 1 << 12)
    start = q + count
    total = ((q[..., None] + count_to(count)) ** -s[..., None]).sum(-1)
    total, term = total + start ** (1 - s) / (s - 1) + start**-s / 2, s * start ** (-s - 1)
    for k, factor in enumerate(_BERNOULLI):
        total, term = (
            total + factor * term,
            term * (s + 2 * k + 1) * (s + 2 * k + 2) / start / start,
        )
    total = total.masked_fill((q <= 0) & (s != s.floor()) | (start < 12), math.nan)
    return (
        total.masked_fill((q <= 0) & (q == q.floor()), math.inf)
        .masked_fill(s < 1, math.nan)
        .masked_fill(s == 1, math.inf)
    )


@kernel("polygamma")
def _polygamma(order: int, x: Any) -> Any:
    if order <= 0:
        return x.digamma() if order == 0 else NotImplemented
    return (-1.0) ** (order + 1) * math.factorial(order) * torch.special.zeta(order + 1, x)


# The polynomial of degree 1, and that of degree k + 1 from the two before it.
_RECURRENCES: Dict[str, Tuple[Any, Any]] = {
    "chebyshev_polynomial_t": (lambda x: x, lambda x, k, p, q: 2 * x * q - p),
    "chebyshev_polynomial_u": (lambda x: 2 * x, lambda x, k, p, q: 2 * x * q - p),
    "chebyshev_polynomial_v": (lambda x: 2 * x - 1, lambda x, k, p, q: 2 * x * q - p),
    "chebyshev_polynomial_w": (lambda x: 2 * x + 1, lambda x, k, p, q: 2 * x * q - p),
    "hermite_polynomial_h": (lambda x: 2 * x, lambda x, k, p, q: 2 * (x * q - k * p)),
    "hermite_polynomial_he": (lambda x: x, lambda x, k, p, q: x * q - k * p),
    "laguerre_polynomial_l": (
        lambda x: 1 - x,
        lambda x, k, p, q: ((2 * k + 1 - x) * q - k * p) / (k + 1),
    ),
    "legendre_polynomial_p": (
        lambda x: x,
        lambda x, k, p, q: ((2 * k + 1) * x * q - k * p) / (k + 1),
    ),
}


def _polynomial(name: str, is_shifted: bool, x: Any, degree: Any) -> Any:
    first, following = _RECURRENCES[name]
    x, degree = 2 * x - 1 if is_shifted else x, degree.long()
    before, last, value = torch.ones_like(x), first(x), (degree == 0).to(x.dtype)
    for k in range(1, int(degree.max()) + 1 if degree.numel() else 0):
        value = torch.where(degree == k, last, value)
        before, last = last, following(x, k, before, last)
    return value


for _name in _RECURRENCES:
    _special("special_" + _name)(functools.partial(_polynomial, _name, False))
    if _name.startswith("chebyshev"):
        _special("special_shifted_" + _name)(functools.partial(_polynomial, _name, True))


@kernel("hardshrink_backward", "softshrink_backward")
def _shrink_gradient(gradient: Any, self: Any, threshold: float) -> Any:
    return gradient.masked_fill(self.abs() <= threshold, 0)


@kernel("_logcumsumexp")
def _running_log_sum(self: Any, dim: int) -> Any:
    """Each round doubles the length of the prefixes that are complete. In float64, as on a CPU."""
    if self.is_complex():
        return NotImplemented
    total, length = self.to(torch.float64, copy=True), torch.atleast_1d(self).size(dim)
    for bit in range(max(length - 1, 0).bit_length()):
        count = length - (1 << bit)
        later = total.narrow(dim, 1 << bit, count)
        later.copy_(torch.logaddexp(later, total.narrow(dim, 0, count)))
    return total.to(self.dtype)


@kernel("roll")
def _roll(self: Any, shifts: Sequence[int], dims: Sequence[int] = ()) -> Any:
    if len(shifts) != max(len(dims), 1):
        return NotImplemented
    rolled = self if dims else self.flatten()
    for shift, dim in zip(shifts, dims or [0]):
        length = rolled.size(dim)
        rolled = torch.cat(rolled.tensor_split([-shift % max(length, 1)], dim)[::-1], dim)
    return rolled.reshape(self.shape)


@kernel("mode")
def _mode(self: Any, dim: int = -1, keepdim: bool = False) -> Tuple[Any, ...]:
    ordered, order = torch.atleast_1d(self).transpose(dim, -1).sort(stable=True)
    counts = torch.searchsorted(ordered, ordered, right=True) - torch.searchsorted(ordered, ordered)
    most, first = counts.max(-1, keepdim=True)
    picked = (x.gather(-1, first + most - 1).transpose(dim, -1) for x in (ordered, order))
    return tuple(x if keepdim and self.dim() else x.squeeze(dim) for x in picked)
