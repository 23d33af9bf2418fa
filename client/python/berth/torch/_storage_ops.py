"""Making tensors, viewing them, and copying them within the device and to and from it."""

import functools
from typing import Any, List, Optional, Sequence

import torch

from berth.torch import _private
from berth.torch._calls import check_writable, record_own
from berth.torch._kernels import aten, device, is_here, kernel
from berth.torch._protocol import DTYPES
from berth.torch._recorder import recorder
from berth.torch._recording import span_of

for _name in [
    "view",
    "as_strided",
    "_reshape_alias",
    "unfold",
    "view_as_real",
    "view_as_complex",
    "set_.source_Storage",
    "set_.source_Storage_storage_offset",
    "set_.source_Tensor",
    "is_set_to",
]:
    kernel(_name)(functools.partial(_private.run_as_on_cpu, _private.op_named(_name)))


@kernel("empty_strided")
def _empty_strided(
    size: Sequence[int], stride: Sequence[int], dtype: Any = None, **options: Any
) -> Any:
    index = options["device"].index if options.get("device") else 0
    if index:
        raise RuntimeError(f"invalid device ordinal {index}: a Berth server has one device")
    if len(size) != len(stride) or min([0, *size, *stride]) < 0:
        raise RuntimeError(f"Trying to create a tensor with sizes {size} and strides {stride}")
    return recorder.new_tensor(dtype or torch.get_default_dtype(), size, stride)


def _strides(size: Sequence[int], memory_format: Any) -> List[int]:
    if memory_format not in (None, torch.contiguous_format):
        return list(torch.empty(size, device="meta", memory_format=memory_format).stride())
    strides, step = [], 1
    for length in reversed(size):
        strides.append(step)
        step *= max(length, 1)
    return strides[::-1]


@kernel("empty.memory_format")
def _empty(size: Sequence[int], memory_format: Any = None, **options: Any) -> Any:
    return _empty_strided(size, _strides(size, memory_format), **options)


@kernel("_efficientzerotensor")
def _zeros(size: Sequence[int], **options: Any) -> Any:
    return _empty(size, **options).zero_()


@kernel("set_")
def _forget(self: Any) -> Any:
    return self.set_(recorder.new_storage(0), 0, [0], [1])


@kernel("resize_")
def _resize(self: Any, size: Sequence[int], memory_format: Any = None) -> Any:
    if list(self.shape) == list(size) and memory_format is None:
        return self
    strides, storage = _strides(size, memory_format), self.untyped_storage()
    needed = (self.storage_offset() + span_of(size, strides)) * self.itemsize
    if needed > storage.nbytes() and 0 not in size:
        old, storage = storage, recorder.new_storage(needed)
        kept = [old.nbytes() // self.itemsize], [1]
        _private.tensor_over(storage, self.dtype, *kept).copy_(
            _private.tensor_over(old, self.dtype, *kept)
        )
    resize = aten.set_.source_Storage_storage_offset
    return _private.run_as_on_cpu(resize, self, storage, self.storage_offset(), size, strides)


def _bytes_of(tensor: Any) -> memoryview:
    """Of a tensor on the CPU, from its first element to its last."""
    flat = tensor.detach().as_strided([span_of(tensor.shape, tensor.stride())], [1])
    return memoryview(flat.view(torch.uint8).numpy())


def _plain(tensor: Any) -> Any:
    """What its storage holds, without the flags that conjugate or negate it."""
    storage = tensor.untyped_storage()
    whole = _private.tensor_over(storage, tensor.dtype, [0], [1])
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def to_cpu(tensor: Any) -> Any:
    if tensor.is_conj() or tensor.is_neg():
        plain = to_cpu(_plain(tensor))
        plain = plain.conj().resolve_conj() if tensor.is_conj() else plain
        return -plain if tensor.is_neg() else plain
    if span_of(tensor.shape, tensor.stride()) > 2 * tensor.numel() + 1024:
        tensor = tensor.clone(memory_format=torch.contiguous_format)
    span = span_of(tensor.shape, tensor.stride())
    flat = torch.zeros(span, dtype=tensor.dtype, device="cpu")
    if span:
        recorder.download(tensor, _bytes_of(flat))
    return flat.as_strided(tensor.shape, tensor.stride())


def _upload(target: Any, source: Any) -> None:
    is_plain = not (source.is_conj() or source.is_neg())
    alike = source.dtype, source.shape, source.stride()
    if not is_plain or alike != (target.dtype, target.shape, target.stride()):
        laid_out = torch.empty_strided(
            target.shape, target.stride(), dtype=target.dtype, device="cpu"
        )
        source = laid_out.copy_(source)
    recorder.upload(target, _bytes_of(source))


def _as_integers(tensor: Any) -> Any:
    """Elements of any type as those of one that the server has."""
    parts = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return parts.view(
        {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[parts.itemsize]
    )


@kernel("copy_")
def copy(self: Any, source: Any, non_blocking: bool = False) -> Any:
    if not is_here(self):
        return self if self.is_meta else self.copy_(to_cpu(source))
    if source.is_meta:
        raise NotImplementedError("Cannot copy out of meta tensor; no data!")
    if source.shape != self.shape:
        source.expand(self.shape)
    if not self.numel():
        return self
    check_writable(self)
    if self.is_conj() or self.is_neg():
        source = source.conj() if self.is_conj() else source
        copy(_plain(self), -source if self.is_neg() else source)
    elif source.is_cpu and recorder.is_blank(self) and source.numel() == self.numel():
        _upload(self, source)
    elif source.is_cpu:
        staged = torch.empty_like(source, dtype=self.dtype, device=device())
        _upload(staged, source)
        copy(self, staged)
    elif source.is_conj() or source.is_neg():
        copy(self, to_cpu(source))
    elif self.dtype in DTYPES and source.dtype in DTYPES:
        record_own("copy", [self], source=source)
    elif self.dtype == source.dtype:
        copy(_as_integers(self), _as_integers(source))
    else:
        copy(self, to_cpu(source))
    return self


@kernel("_copy_from")
def _copy_from(self: Any, target: Any, non_blocking: bool = False) -> Any:
    return copy(target, self)


@kernel("_to_copy")
def _to_copy(self: Any, **options: Any) -> Any:
    """Otherwise PyTorch would ask for pinned memory."""
    options.update(non_blocking=False, pin_memory=None)
    return _private.run_kernel(aten._to_copy.default, "CompositeExplicitAutograd", self, **options)


@kernel("fill_.Scalar", "fill_.Tensor")
def _fill(self: Any, value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return copy(self, value) if not value.is_cpu else _fill(self, value.item())
    if self.dtype not in DTYPES or isinstance(value, complex) or abs(value) == 1 << 63:
        return copy(self, torch.full((), value, dtype=self.dtype, device="cpu"))
    record_own("copy", [self], ["source"], source=value)
    return self


@kernel("zero_")
def _zero(self: Any) -> Any:
    record_own("copy", [self if self.dtype in DTYPES else _as_integers(_plain(self))], source=0)
    return self


@kernel("_local_scalar_dense")
def _item(self: Any) -> Any:
    return to_cpu(self).item()


@kernel("record_stream")
def _record_stream(self: Any, stream: Any) -> None:
    """All ops run in one order."""


@kernel("_has_compatible_shallow_copy_type")
def _can_swap_data(self: Any, other: Optional[Any]) -> bool:
    """Otherwise Module.to makes new parameters, and so unties shared weights."""
    return all(
        x is not None and x.layout == torch.strided and (x.is_cpu or is_here(x))
        for x in (self, other)
    )
