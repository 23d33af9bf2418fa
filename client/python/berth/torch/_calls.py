"""Records one op for the server. What follows from its arguments' shapes is worked out once."""

import os
import sys
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import torch

from berth.torch import _private, _protocol
from berth.torch._protocol import DTYPES, View
from berth.torch._recorder import recorder
from berth.torch._recording import Call

# Numbers that choose the formula. Others are parameters, unless they have their default.
_CONSTANTS = {"exponent", "ord", "correction", "scales", "scales_d", "scales_h", "scales_w"}
_NUMBER_TYPES = {"Tensor", "number", "float", "Optional[number]", "Optional[float]"}
# Their meta kernels accept what the real ones refuse.
_OF_ONE_TYPE = {"mm", "bmm", "addmm", "baddbmm", "convolution"}
_MOST_PLANS = 4096
_OWN_FOLDERS = (os.path.dirname(torch.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
_MAY_FAIL_LATE = {"indices", "index", "target"}


class UnsupportedError(Exception):
    """The server has the op, but not for these arguments."""


class _Plan(NamedTuple):
    call: Optional[Call]  # None if it writes no element.
    results: List[Optional[View]]
    is_tuple: bool


def _source_line() -> str:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_OWN_FOLDERS):
        frame = frame.f_back
    line = f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
    return line.encode(errors="replace")[-500:].decode(errors="ignore")


def view_of(tensor: Any) -> Optional[View]:
    if tensor is None:
        return None
    if tensor.dtype not in DTYPES:
        raise UnsupportedError
    return tensor.dtype, tensor.shape, tensor.stride()


def _to_meta(tensor: Any) -> Any:
    if tensor.is_cpu:
        return tensor
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


class _Arguments:
    """Splits values into what names a program, and what each run of it gives."""

    __slots__ = ("addresses", "integers", "key", "reals")

    def __init__(self) -> None:
        self.key: List[Tuple[str, int, Any]] = []
        self.addresses: List[int] = []
        self.reals: List[float] = []
        self.integers: List[int] = []

    def add(self, name: str, value: Any, is_parameter: bool) -> None:
        if isinstance(value, torch.Tensor):
            if not value.is_cpu or value.dim():
                self.key.append((name, _protocol.TENSORS, (self._view(value),)))
                return
            self.key.append(("", 0, value.dtype))  # The results' types may depend on it.
            value, is_parameter = value.item(), True
        if isinstance(value, float):
            if is_parameter:
                self.reals.append(value)
                self.key.append((name, _protocol.REAL_PARAMETER, ()))
            else:
                self.key.append((name, _protocol.REALS, (value,)))
        elif isinstance(value, int):
            if value.bit_length() > 63 and value != -(1 << 63):
                raise UnsupportedError
            if isinstance(value, bool):
                self.key.append(("", 0, bool))
            if is_parameter:
                self.integers.append(value)
                self.key.append((name, _protocol.INTEGER_PARAMETER, ()))
            else:
                self.key.append((name, _protocol.INTEGERS, (value,)))
        elif isinstance(value, (list, tuple)):
            if not value or isinstance(value[0], int):
                self.key.append((name, _protocol.INTEGERS, tuple(value)))
            else:
                self.key.append((name, _protocol.TENSORS, tuple(map(self._view, value))))
        elif isinstance(value, str):
            self.key.append((name, _protocol.TEXT, value))
        elif isinstance(value, complex):
            raise UnsupportedError
        else:
            self.key.append((name, 0, value))

    def _view(self, tensor: Any) -> Optional[View]:
        if tensor is not None:
            if tensor.is_cpu or tensor.is_meta:
                raise RuntimeError(
                    "Expected all tensors to be on the same device, but found at least two "
                    f"devices, berth:0 and {tensor.device}!"
                )
            self.addresses.append(tensor.data_ptr())
        return view_of(tensor)

    def call(self, op: str, results: List[Optional[View]], **facts: Any) -> Optional[Call]:
        arguments = [argument for argument in self.key if argument[1]]
        call = Call(op, arguments, results, is_backward=_private.is_in_backward(), **facts)
        return call if any(writes for _, _, writes in call.reaches) else None

    def record(self, call: Optional[Call], results: Sequence[Any]) -> None:
        if call:
            self.addresses += [result.data_ptr() for result in results if result is not None]
            recorder.record(call, self.addresses, self.reals, self.integers)


class ServerOp:
    """An overload of ATen that the server has as `name`. One that is in place writes `self`."""

    def __init__(self, op: Any, name: str, is_in_place: bool = False) -> None:
        self._op, self._name, self._is_in_place = op, name, is_in_place
        schema = _private.schema_of(op).arguments
        self._formals = [
            (x.name, x.default_value, str(x.type) in _NUMBER_TYPES and x.name not in _CONSTANTS)
            for x in schema
        ]
        self._written = [x.name for x in schema if x.alias_info and x.alias_info.is_write]
        self._has_source = any(x.name in _MAY_FAIL_LATE for x in schema)
        self._plans: Dict[Any, _Plan] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        arguments = _Arguments()
        for place, (name, default, may_vary) in enumerate(self._formals):
            value = args[place] if place < len(args) else kwargs.get(name, default)
            if value is not None:
                is_default = type(value) is type(default) and value == default
                arguments.add(name, value, may_vary and not is_default)
        source = _source_line() if self._has_source else ""
        key = source, _private.is_in_backward(), torch.get_default_dtype(), *arguments.key
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) == _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = self._plan(arguments, source, args, kwargs)
        if self._is_in_place:
            results = [args[0]]
        else:
            results = [view and recorder.new_tensor(*view) for view in plan.results]
        arguments.record(plan.call, results)
        return tuple(results) if plan.is_tuple else results[0]

    def _plan(self, arguments: _Arguments, source: str, args: Any, kwargs: Any) -> _Plan:
        tensors = [x for x in _private.leaves_of([args, kwargs]) if isinstance(x, torch.Tensor)]
        if self._name in _OF_ONE_TYPE and len({x.dtype for x in tensors}) > 1:
            found = " and ".join(sorted({str(x.dtype) for x in tensors}))
            raise RuntimeError(
                f"the tensors of {self._name} must have the same dtype, but got {found}"
            )
        if self._is_in_place:
            check_writable(args[0])
        meta_args, meta_kwargs = _private.map_tensors(_to_meta, (args, kwargs))
        try:
            with _private.without_autocast():
                given = self._op(*meta_args, **meta_kwargs)
        except NotImplementedError:
            raise UnsupportedError from None
        results = [view_of(x) for x in (given if isinstance(given, tuple) else [given])]
        if self._is_in_place and results != [view_of(args[0])]:
            raise RuntimeError(
                f"output with shape {list(args[0].shape)} doesn't match the broadcast shape "
                f"{list(given.shape)}"
            )
        is_pointwise = torch.Tag.pointwise in self._op.tags
        written = [] if self._is_in_place else self._written
        call = arguments.call(
            self._name, results, written=written, source=source, is_pointwise=is_pointwise
        )
        return _Plan(call, results, isinstance(given, tuple))


def check_writable(tensor: Any) -> None:
    if (
        any(size > 1 and not step for size, step in zip(tensor.shape, tensor.stride()))
        and tensor.numel()
    ):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a "
            "single memory location. Please clone() the tensor before performing the operation."
        )


_own_plans: Dict[Any, Optional[Call]] = {}


def record_own(op: str, results: Sequence[Any], varying: Sequence[str] = (), **values: Any) -> None:
    """One of the server's ops that ATen lacks, into tensors that the caller has made."""
    arguments = _Arguments()
    for name, value in values.items():
        arguments.add(name, value, name in varying)
    views = [view_of(result) for result in results]
    key = op, _private.is_in_backward(), *views, *arguments.key
    if key not in _own_plans:
        if len(_own_plans) >= _MOST_PLANS:
            _own_plans.clear()
        _own_plans[key] = arguments.call("berth." + op, views)
    with recorder.lock:
        arguments.record(_own_plans[key], results)
