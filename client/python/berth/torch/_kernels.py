"""The table of ATen's ops that the client spells with others."""

from typing import Any, Callable, Dict, TypeVar

import torch

from berth.torch import _private

Kernel = Callable[..., Any]
_Function = TypeVar("_Function", bound=Kernel)

# A kernel may return NotImplemented, and the op then goes its usual way.
KERNELS: Dict[str, Kernel] = {}
aten = torch.ops.aten


def kernel(*overloads: str) -> Callable[[_Function], _Function]:
    def add(function: _Function) -> _Function:
        KERNELS.update(dict.fromkeys(overloads, function))
        return function

    return add


def device() -> Any:
    return torch.device(_private.NAME, 0)


def is_here(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.device.type == _private.NAME


def empty(sizes: Any, dtype: Any) -> Any:
    return torch.empty(sizes, dtype=dtype, device=device())


def assign(out: Any, value: Any) -> Any:
    """What an `out=` argument does."""
    if out.shape != value.shape:
        out.resize_(value.shape)
    return out.copy_(value)
