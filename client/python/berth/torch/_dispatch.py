"""Finds the way for each of ATen's ops: the server's own, other ops, or else the client's CPU."""

import functools
import warnings
from typing import Any, Dict, List, Optional

import torch

from berth.torch import (
    _above_autograd,
    _function_ops,
    _index_ops,
    _layer_ops,
    _private,
    _random,
    _storage_ops,
)
from berth.torch._calls import ServerOp, UnsupportedError
from berth.torch._kernels import KERNELS, Kernel, assign, device, is_here
from berth.torch._recorder import recorder
from berth.torch._stream import is_from_server

# Each adds its kernels to the table.
_FAMILIES = _function_ops, _index_ops, _layer_ops, _random, _storage_ops

# PyTorch has a version of these for any device, which the server's replaces.
_REPLACED = {
    "abs",
    "convolution",
    "convolution_backward",
    "constant_pad_nd",
    "cummax",
    "cummin",
    "embedding",
    "masked_fill.Scalar",
    "masked_fill.Tensor",
    "mean",
    "native_layer_norm",
    "sort",
    "sum",
    "any.dims",
    "all.dims",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
}
# Its version of these ends in a kernel that only its own devices have.
_DECOMPOSED = {"native_group_norm", "index_fill.int_Scalar", "index_fill.int_Tensor"}


class FallbackWarning(UserWarning):
    """An op runs on the client's CPU, so its tensors cross the wire."""


def _formals(op: Any) -> List[str]:
    return [f"{x.name} {x.type}" for x in _private.schema_of(op).arguments if not x.is_out]


def _functional_form(op: Any) -> Optional[Any]:
    """The overload that returns what an in-place or `out=` one writes."""
    name = _private.name_of(op).partition(".")[0]
    if name.startswith("__i"):
        name = "__" + name[3:]
    elif not name.endswith("__"):
        name = name.rstrip("_")
    packet = getattr(torch.ops.aten, name, None)
    for overload in packet.overloads() if packet else []:
        other = getattr(packet, overload)
        if not _private.schema_of(other).is_mutable and _formals(other) == _formals(op):
            return other
    return None


def _write(target: Any, value: Any) -> Any:
    if not torch.can_cast(value.dtype, target.dtype):
        raise RuntimeError(
            f"result type {value.dtype} can't be cast to the desired output type {target.dtype}"
        )
    return assign(target, value)


def _decomposed(decomposition: Kernel, writes: bool, *args: Any, **kwargs: Any) -> Any:
    inputs = [x for x in _private.leaves_of([args, kwargs]) if isinstance(x, torch.Tensor)]
    if any(x.is_complex() for x in inputs):
        return NotImplemented
    try:
        results = decomposition(*args, **kwargs)
    except Exception as error:
        if is_from_server(error):
            raise
        return NotImplemented  # The CPU's kernel decides whether the arguments are wrong.
    if writes:
        return results
    taken = {x.untyped_storage().data_ptr() for x in inputs}
    return _private.map_tensors(
        lambda x: x.clone() if x.untyped_storage().data_ptr() in taken else x, results
    )


class _Router:
    """The kernel of one overload. Its ways are tried in turn."""

    def __init__(self, name: str, op: Any = None) -> None:
        self._name, self._op = name, op
        self._ways: Optional[List[Kernel]] = None
        self._is_decomposing = self._has_warned = False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with recorder.lock:
            if self._ways is None:
                self._ways = self._find_ways()
            for way in self._ways:
                try:
                    result = way(*args, **kwargs)
                except UnsupportedError:
                    break
                if result is not NotImplemented:
                    return result
            return self._fall_back(args, kwargs)

    def _find_ways(self) -> List[Kernel]:
        op = self._op = self._op or _private.op_named(self._name)
        if self._name in KERNELS:
            return [KERNELS[self._name]]
        if self._name in recorder.stream.ops():
            return [self._with_tensors(ServerOp(op, self._name))]
        schema = _private.schema_of(op)
        functional = _functional_form(op) if schema.is_mutable else None
        outs = [x.name for x in schema.arguments if x.is_out]
        ways: List[Kernel] = []
        if functional and outs:
            # PyTorch may define the functional form by this one.
            is_derived = not _needs_kernel(_private.name_of(functional))
            decomposition = _private.decomposition_of(functional) if is_derived else None
            compute = (
                functools.partial(_decomposed, decomposition, False)
                if decomposition
                else functional
            )
            ways.append(functools.partial(self._into_outs, functional, compute, outs))
        elif functional and _private.name_of(functional) in recorder.stream.ops():
            return [
                self._with_tensors(ServerOp(op, _private.name_of(functional), is_in_place=True))
            ]
        elif functional and len(schema.returns) == 1:
            ways.append(functools.partial(self._in_place, functional))
        decomposition = _private.decomposition_of(op)
        if decomposition:
            ways.append(functools.partial(_decomposed, decomposition, schema.is_mutable))
        return [functools.partial(self._once, way) for way in ways]

    def _with_tensors(self, way: Kernel) -> Kernel:
        """Numbers reach a kernel in place of tensors, but most ops cannot be called so again."""
        if self._name.partition(".")[0].rstrip("_") in {"add", "sub", "mul", "div"}:
            return way
        return lambda *args, **kwargs: way(*self._boxed(args), **kwargs)

    @functools.cached_property
    def _tensor_places(self) -> List[int]:
        formals = _private.schema_of(self._op).arguments
        return [place for place, x in enumerate(formals) if str(x.type) == "Tensor"]

    def _boxed(self, args: Any) -> Any:
        for place in self._tensor_places:
            if place < len(args) and isinstance(args[place], (int, float, complex)):
                beside = next(x for x in args if isinstance(x, torch.Tensor))
                number = torch.tensor(
                    args[place], dtype=torch.result_type(beside, args[place]), device="cpu"
                )
                args = (*args[:place], number, *args[place + 1 :])
        return args

    def _once(self, way: Kernel, *args: Any, **kwargs: Any) -> Any:
        """Some ops are defined by each other."""
        if self._is_decomposing:
            return NotImplemented
        self._is_decomposing = True
        try:
            return way(*self._boxed(args), **kwargs)
        finally:
            self._is_decomposing = False

    @staticmethod
    def _into_outs(
        functional: Any, compute: Kernel, names: List[str], *args: Any, **kwargs: Any
    ) -> Any:
        outs = [kwargs.pop(name) for name in names]
        # As in sum(x, out=y), which adds in the type of y.
        takes_type = any(
            x.name == "dtype" and x.kwarg_only for x in _private.schema_of(functional).arguments
        )
        if takes_type and kwargs.get("dtype") is None:
            kwargs["dtype"] = outs[0].dtype
        results = compute(*args, **kwargs)
        if results is NotImplemented or isinstance(outs[0], list):
            return NotImplemented
        return _write(outs[0], results) if len(outs) == 1 else tuple(map(_write, outs, results))

    @staticmethod
    def _in_place(functional: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
        result = functional(target, *args, **kwargs)
        return _write(target, result) if result.shape == target.shape else NotImplemented

    def _fall_back(self, args: Any, kwargs: Dict[str, Any]) -> Any:
        originals: Dict[int, Any] = {}

        def fetch(tensor: Any) -> Any:
            local = _storage_ops.to_cpu(tensor) if is_here(tensor) else tensor
            originals[id(local)] = tensor
            return local

        local_args, local_kwargs = _private.map_tensors(fetch, (self._boxed(args), kwargs))
        if local_kwargs.get("device") is not None:
            local_kwargs["device"] = torch.device("cpu")
        results = self._op(*local_args, **local_kwargs)
        for place, formal in enumerate(_private.schema_of(self._op).arguments):
            if formal.alias_info and formal.alias_info.is_write:
                written = local_args[place] if place < len(args) else local_kwargs.get(formal.name)
                _private.map_tensors(lambda local: assign(originals[id(local)], local), written)
        recorder.fallbacks += 1
        if not self._has_warned:
            self._has_warned = True
            message = (
                f"Berth has no {self._name} for these arguments, so it runs on this machine's CPU"
            )
            warnings.warn(message, FallbackWarning, stacklevel=2)
        return _private.map_tensors(
            lambda local: originals[id(local)] if id(local) in originals else local.to(device()),
            results,
        )


def _needs_kernel(name: str) -> bool:
    if name in KERNELS or name in _REPLACED or name in _DECOMPOSED:
        return True
    has = functools.partial(_private.has_kernel, name)
    if (
        name in _above_autograd.OPS
        or has("CompositeImplicitAutograd")
        or has("CompositeExplicitAutograd")
    ):
        return False
    return has("CPU")


def register() -> None:
    library = _private.library("aten", _private.KEY)
    for name in filter(_needs_kernel, _private.aten_names()):
        library.impl(name, _Router(name))

    # For the ops of other libraries, such as torchvision's.
    @functools.lru_cache(maxsize=None)
    def router_of(op: Any) -> _Router:
        return _Router(_private.name_of(op), op)

    _private.library("_", _private.KEY).fallback(
        lambda op, *args, **kwargs: router_of(op)(*args, **kwargs)
    )
