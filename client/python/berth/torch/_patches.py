"""What PyTorch and Hugging Face give a device written in Python no other way to define."""

import threading
from typing import Any, Callable

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from berth._remote.imports import AfterImport
from berth.torch import _private
from berth.torch._kernels import device, is_here
from berth.torch._recorder import recorder

_conversions = threading.local()
_LocalGenerator = torch.Generator


def names_device(value: Any) -> bool:
    """An index stands for the accelerator."""
    return value is not None and (
        isinstance(value, int) or torch.device(value).type == _private.NAME
    )


def _new_storage(cls: Any, *args: Any, **kwargs: Any) -> Any:
    """The device has no allocator, so PyTorch's own would crash."""
    if not names_device(kwargs.get("device")):
        return _private.new_cpu_storage(cls, *args, **kwargs)
    if args and not isinstance(args[0], int):
        return torch.tensor(args[0], dtype=torch.uint8, device=device()).untyped_storage()
    with recorder.lock:
        return recorder.new_storage(args[0] if args else 0)


def _refuse_here(original: Callable[..., Any], storage: Any, *args: Any) -> Any:
    if storage.device.type == _private.NAME:
        raise RuntimeError(f"a storage on Berth has no {original.__name__}()")
    return original(storage, *args)


class _RemoteGenerator(_LocalGenerator):  # type: ignore[misc, valid-type]
    """The CPU's, from which each op on the device takes its seed."""

    device = property(lambda self: device())


class _GeneratorClass(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, _LocalGenerator)

    def __call__(cls, device: Any = "cpu") -> Any:
        return _RemoteGenerator() if names_device(device) else _LocalGenerator(device)

    def __getattr__(cls, name: str) -> Any:
        return getattr(_LocalGenerator, name)


def _convert(original: Callable[..., Any], module: Any, *args: Any, **kwargs: Any) -> Any:
    """Names a model's tensors for memory reports, once all of it has been moved."""
    is_outermost = not getattr(_conversions, "is_running", False)
    _conversions.is_running = True
    try:
        return original(module, *args, **kwargs)
    finally:
        _conversions.is_running = not is_outermost
        for name, tensor in (
            [*module.named_parameters(), *module.named_buffers()] if is_outermost else []
        ):
            if not torch.nn.parameter.is_lazy(tensor) and is_here(tensor):
                recorder.label(tensor, name)


def _after_step(optimizer: Any, args: Any, kwargs: Any) -> None:
    if len(optimizer.state) != vars(optimizer).get("_berth_labelled"):
        optimizer._berth_labelled = len(optimizer.state)
        for weight, state in optimizer.state.items():
            for name, tensor in state.items() if is_here(weight) else []:
                if is_here(tensor):
                    recorder.label(tensor, f"{recorder.label_of(weight)}/{name}", True)
    if recorder.stream.is_open and any(
        is_here(x) for group in optimizer.param_groups for x in group["params"]
    ):
        recorder.flush()


def _compile(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The server compiles every step, and Inductor has no code for this device."""
    torch.compiler.set_stance("force_eager")
    return original(*args, **kwargs)


def _use_in_accelerate(module: Any) -> None:
    module.PartialState.default_device = property(lambda state: device())


def _use_in_trainer(module: Any) -> None:
    chosen = module.TrainingArguments.device.fget
    module.TrainingArguments.device = property(
        lambda arguments: (
            device()
            if chosen(arguments).type == "cpu" and not arguments.use_cpu
            else chosen(arguments)
        )
    )


def install() -> None:
    torch.UntypedStorage.__new__ = staticmethod(_new_storage)
    for name in "resize_", "new", "__setitem__", "share_memory_":
        _private.wrap(torch.UntypedStorage, name, _refuse_here)
    torch.Generator = _GeneratorClass("Generator", (), {"__module__": "torch"})
    # Bytes are copied as they are sent, so no memory need be pinned.
    torch.Tensor.pin_memory = lambda tensor, device=None: tensor
    _private.wrap_printing(
        lambda original, x, indent: original(x.cpu() if is_here(x) else x, indent)
    )
    _private.wrap_module_conversion(_convert)
    register_optimizer_step_post_hook(_after_step)
    _private.wrap(torch, "compile", _compile)
    torch.backends.mha.set_fastpath_enabled(False)  # It ends in kernels of PyTorch's own devices.
    for name in "synchronize", "empty_cache", "memory_allocated", "max_memory_allocated":
        setattr(torch.accelerator, name, getattr(torch.berth, name))
    AfterImport("accelerate.state", _use_in_accelerate).install()
    AfterImport("transformers.training_args", _use_in_trainer).install()
