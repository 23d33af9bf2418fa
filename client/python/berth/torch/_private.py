"""The names that PyTorch does not promise to keep, and so where a new release may need a change."""

import ctypes
import functools
import importlib
import threading
from typing import Any, Callable, Iterator, List, Optional, Sequence

import torch

NAME = "berth"
KEY = "PrivateUse1"
_OLDEST = (2, 12)

_KEYS = torch._C.DispatchKey
_CPU = torch._C.DispatchKeySet(_KEYS.CPU)
_SET_STORAGE = torch.ops.aten.set_.source_Storage_storage_offset
parse_to = torch._C._nn._parse_to
_libraries: List[Any] = []  # Their kernels go when they do.
_backward = threading.local()


def create_device(module: Any) -> None:
    if tuple(map(int, torch.__version__.split(".")[:2])) < _OLDEST:
        raise ImportError(f"berth.torch needs PyTorch 2.12 or later, not {torch.__version__}")
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(f"PyTorch has room for one device of this kind, and {taken!r} has it")

    class Guard(torch._C._acc.DeviceGuard):  # type: ignore[misc]
        def type_(self) -> Any:
            # Autograd calls this while the exception of a hook is pending, and would abort.
            try:
                _raise_pending()
            except BaseException as error:
                _backward.error = error
            return torch._C._autograd.DeviceType.PrivateUse1

    torch.utils.backend_registration._setup_privateuseone_for_python_backend(
        NAME, backend_module=module, device_guard=Guard()
    )
    _wrap_backward()


_raise_pending = ctypes.pythonapi.PyErr_Occurred


def _wrap_backward() -> None:
    original = torch.autograd.graph._engine_run_backward

    @functools.wraps(original)
    def run(*args: Any, **kwargs: Any) -> Any:
        # On the caller's thread, ops are recorded in the same order in every step.
        try:
            with torch.autograd.set_multithreading_enabled(False):
                return original(*args, **kwargs)
        except BaseException:
            hidden = _backward.__dict__.pop("error", None)
            if hidden is None:
                raise
            raise hidden from None

    torch.autograd._engine_run_backward = torch.autograd.graph._engine_run_backward = run


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)


def storage_at(address: int, size: int) -> Any:
    """Nothing ever reads the address."""
    return torch._C._construct_storage_from_data_pointer(address, torch.device(NAME, 0), size)


def tensor_over(storage: Any, dtype: Any, sizes: Sequence[int], strides: Sequence[int]) -> Any:
    tensor = torch._C._acc.create_empty_tensor((0,), dtype)
    return _SET_STORAGE.redispatch(_CPU, tensor, storage, 0, sizes, strides)


def run_as_on_cpu(op: Any, *args: Any, **kwargs: Any) -> Any:
    """For a kernel that touches no element."""
    return op.redispatch(_CPU, *args, **kwargs)


def schema_of(op: Any) -> Any:
    return op._schema


def name_of(op: Any) -> str:
    """Such as "add.Tensor"."""
    return str(op.name()).replace("aten::", "")


def op_named(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def aten_names() -> Iterator[str]:
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("aten::"):
            yield name[len("aten::") :]


def has_kernel(name: str, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key("aten::" + name, key))


def run_kernel(op: Any, key: str, *args: Any, **kwargs: Any) -> Any:
    return op._op_dk(getattr(_KEYS, key), *args, **kwargs)


def decomposition_of(op: Any) -> Optional[Callable[..., Any]]:
    found: Optional[Callable[..., Any]] = importlib.import_module(
        "torch._decomp"
    ).decomposition_table.get(op)
    return found


def library(namespace: str, key: str) -> Any:
    _libraries.append(torch.library.Library(namespace, "IMPL", key))
    return _libraries[-1]


def without_autocast() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(_KEYS.AutocastPrivateUse1))


def map_tensors(function: Callable[[Any], Any], tree: Any) -> Any:
    return torch.utils._pytree.tree_map_only(torch.Tensor, function, tree)


def leaves_of(tree: Any) -> List[Any]:
    return list(torch.utils._pytree.tree_leaves(tree))


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a function by `wrapper`, which gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def wrap_module_conversion(wrapper: Callable[..., Any]) -> None:
    wrap(torch.nn.Module, "_apply", wrapper)


def wrap_printing(wrapper: Callable[..., Any]) -> None:
    wrap(importlib.import_module("torch._tensor_str"), "_tensor_str", wrapper)


def new_cpu_storage(cls: Any, *args: Any, **kwargs: Any) -> Any:
    return torch._C.StorageBase.__new__(cls, *args, **kwargs)
