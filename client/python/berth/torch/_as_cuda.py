"""Under berth.exec, "cuda" means Berth."""

import functools
import threading
from typing import Any, Callable, Dict, Optional

import torch

from berth.torch import _private
from berth.torch._device_module import DeviceModule

_TAKE_A_DEVICE = {torch.device, torch.Tensor.to, _private.parse_to}


def _renamed(value: Any) -> Any:
    if isinstance(value, torch.device) and value.type == "cuda":
        return torch.device(_private.NAME, value.index)
    if isinstance(value, str) and value.partition(":")[0] == "cuda":
        return _private.NAME + value[len("cuda") :]
    return value


def _with_renamed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*map(_renamed, args), **{name: _renamed(x) for name, x in kwargs.items()})


class _Renaming(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Optional[Dict[str, Any]] = None
    ) -> Any:
        kwargs = kwargs or {}
        if kwargs.get("pin_memory"):
            kwargs = {**kwargs, "pin_memory": False}
        if "device" in kwargs or function in _TAKE_A_DEVICE:
            return _with_renamed(function, *args, **kwargs)
        return function(*args, **kwargs)


def _start_thread(original: Callable[..., None], thread: Any) -> None:
    """A mode is for one thread."""
    run = thread.run

    def run_renamed() -> None:
        with _Renaming():
            run()

    thread.run = run_renamed
    original(thread)


def _to_berth(tensor: Any, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    return tensor.to(_private.NAME if device is None else device, **options)


def _restore(storage: Any, location: str) -> Any:
    return (
        storage.to(device=torch.device(_private.NAME, 0)) if location.startswith("cuda") else None
    )


def install() -> None:
    _Renaming().__enter__()
    _private.wrap(threading.Thread, "start", _start_thread)
    for name in vars(DeviceModule):
        if not name.startswith("_") and name != "is_initialized" and hasattr(torch.cuda, name):
            replacement = getattr(torch.berth, name)
            for module in torch.cuda, torch.cuda.random, torch.cuda.memory:
                if hasattr(module, name):
                    setattr(module, name, replacement)
    torch.Tensor.cuda = _to_berth
    for name in "Float", "Double", "Half", "Long", "Int", "Byte", "Bool":
        make = getattr(torch, name + "Tensor")
        setattr(
            torch.cuda,
            name + "Tensor",
            functools.partial(lambda make, *args: _to_berth(make(*args)), make),
        )
    for owner in torch.autocast, torch.amp.GradScaler:
        _private.wrap(owner, "__init__", _with_renamed)
    for name in "is_autocast_enabled", "get_autocast_dtype":
        _private.wrap(torch, name, _with_renamed)
    _private.wrap(type(torch.Generator), "__call__", _with_renamed)
    torch.serialization.register_package(0, lambda storage: None, _restore)
