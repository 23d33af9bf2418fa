"""The device's storages, and the ops on them that have not been sent yet."""

import collections
import threading
import weakref
from typing import Any, Deque, Dict, List, Optional, Sequence, Tuple

import torch

from berth._wire import Buffer
from berth.torch import _private, _protocol
from berth.torch._growth import Growth
from berth.torch._protocol import EXISTING, NEW, TEMPORARY, WINDOW
from berth.torch._recording import Call, Recording, span_of
from berth.torch._stream import Stream

# A tensor's made-up address holds the number of its storage. No memory can be mapped there.
_BASE = 1 << 62
_OFFSET_BITS = 40
_OFFSET_MASK = (1 << _OFFSET_BITS) - 1
_MOST_STORAGES = 1 << 20

_MOST_PROGRAMS = 256
_MOST_OPS = 1 << 14
_MOST_VIEWS = 1 << 17
# A loop that reads nothing is cut where it sends a batch, so that its recordings repeat.
_BATCH_BYTES = 1 << 10
_OPS_BEFORE_BATCH = 256
_SPENT_BYTES_BEFORE_BATCH = 16 << 20  # Of tensors that only the recording still needs.
_PIECE_BYTES = 2 << 20


class _Storage:
    __slots__ = ("bytes", "is_on_server", "label", "number", "reference")

    def __init__(self, number: int, size: int) -> None:
        self.number, self.bytes = number, size
        self.is_on_server = False
        self.label: Optional[Tuple[str, bool]] = None
        self.reference: Any = None


class _Slot:
    """A storage in the recording at hand. `low` and `high` bound the bytes that are used."""

    __slots__ = ("dtype", "high", "is_plain", "is_written", "low", "place", "storage")

    def __init__(self, place: int, storage: _Storage, dtype: Any) -> None:
        self.place, self.storage, self.dtype = place, storage, dtype
        self.low, self.high = storage.bytes, 0
        self.is_written = False
        self.is_plain = True  # It is only seen as `dtype`.


class Recorder:
    """Callers hold `lock`, but for synchronize(), flush() and label()."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.stream = Stream()
        self.compilations = self.fallbacks = 0
        self.live_bytes = self.peak_bytes = 0
        self._storages: Dict[int, _Storage] = {}
        self._spare_numbers: List[int] = []
        self._dead: Deque[_Storage] = collections.deque()  # Any thread may add to it.
        self._unlabelled: List[_Storage] = []
        self._growth = Growth()
        self._programs: Dict[Recording, int] = {}  # The one that was used last comes last.
        self._begin()

    def _begin(self) -> None:
        self._slots: Dict[int, _Slot] = {}
        self._calls: List[Call] = []
        self._views: List[Tuple[_Slot, int, Any]] = []
        self._reals: List[float] = []
        self._integers: List[int] = []

    def new_storage(self, size: int) -> Any:
        if size > _OFFSET_MASK:
            raise torch.OutOfMemoryError(
                f"CUDA out of memory on Berth: no tensor may have {size} bytes"
            )
        if not self._spare_numbers and len(self._storages) + 1 >= _MOST_STORAGES:
            self.flush()
            if not self._spare_numbers:
                raise torch.OutOfMemoryError(
                    f"a process may have {_MOST_STORAGES} tensors on Berth"
                )
        number = self._spare_numbers.pop() if self._spare_numbers else len(self._storages) + 1
        record = self._storages[number] = _Storage(number, size)
        storage = _private.storage_at(_BASE + (number << _OFFSET_BITS), size)
        record.reference = weakref.ref(storage, lambda _: self._dead.append(record))
        return storage

    def new_tensor(self, dtype: Any, sizes: Sequence[int], strides: Sequence[int]) -> Any:
        storage = self.new_storage(span_of(sizes, strides) * dtype.itemsize)
        return _private.tensor_over(storage, dtype, sizes, strides)

    def _storage_of(self, tensor: Any) -> _Storage:
        return self._storages[(tensor.data_ptr() - _BASE) >> _OFFSET_BITS]

    def record(
        self,
        call: Call,
        addresses: Sequence[int],
        reals: Sequence[float] = (),
        integers: Sequence[int] = (),
    ) -> None:
        """`addresses` are those of the call's views, and 0 for one without elements."""
        slots, views = self._slots, self._views
        for (dtype, span, writes), address in zip(call.reaches, filter(None, addresses)):
            number, offset = (address - _BASE) >> _OFFSET_BITS, address & _OFFSET_MASK
            slot = slots.get(number)
            if slot is None:
                slot = slots[number] = _Slot(len(slots), self._storages[number], dtype)
            if offset < slot.low:
                slot.low = offset
            if offset + span > slot.high:
                slot.high = offset + span
            slot.is_written |= writes
            slot.is_plain &= dtype is slot.dtype
            views.append((slot, offset, dtype))
        self._calls.append(call)
        self._reals += reals
        self._integers += integers
        if len(self._calls) >= _MOST_OPS or len(views) >= _MOST_VIEWS:
            self.flush()

    def is_blank(self, tensor: Any) -> bool:
        """Whether nothing has used its storage, and it takes all of that."""
        storage = self._storage_of(tensor)
        is_used = storage.is_on_server or storage.number in self._slots
        size = tensor.numel() * tensor.itemsize
        is_dense = span_of(tensor.shape, tensor.stride()) == tensor.numel()
        return not is_used and is_dense and size == storage.bytes

    def upload(self, tensor: Any, data: Buffer) -> None:
        """Fills a blank tensor's storage."""
        self._free_dead()
        spent = sum(storage.bytes for storage in list(self._dead) if storage.is_on_server)
        is_due = len(self._calls) >= _OPS_BEFORE_BATCH or spent >= _SPENT_BYTES_BEFORE_BATCH
        if is_due and len(data) >= _BATCH_BYTES:
            self.flush()
        storage = self._storage_of(tensor)
        self._count(storage)
        for start in range(0, len(data), _PIECE_BYTES):
            piece = bytes(data[start : start + _PIECE_BYTES])
            self.stream.add(_protocol.upload(storage.number, len(data), start, piece))
            if self.stream.is_full:
                self.stream.send()

    def download(self, tensor: Any, into: memoryview) -> None:
        """The bytes from the tensor's first on. Those that nothing has written are left alone."""
        storage = self._storage_of(tensor)
        slot = self._slots.get(storage.number)
        if slot and slot.is_written:
            self._queue_run()
        if storage.is_on_server:
            self._queue_labels()
            self.stream.read(storage.number, tensor.data_ptr() & _OFFSET_MASK, into)

    def label(self, tensor: Any, name: str, is_optimizer_state: bool = False) -> None:
        """Names a tensor of the device for memory reports, unless it has a name."""
        with self.lock:
            storage = self._storage_of(tensor) if tensor.numel() else None
            if storage and not storage.label:
                storage.label = name.encode()[:256].decode(errors="ignore"), is_optimizer_state
                self._unlabelled.append(storage)

    def label_of(self, tensor: Any) -> str:
        label = self._storage_of(tensor).label if tensor.numel() else None
        return label[0] if label else "a parameter"

    def flush(self) -> None:
        with self.lock:
            self._queue_run()
            self.stream.send()

    def synchronize(self) -> None:
        with self.lock:
            self._queue_run()
            self.stream.read(0, 0, memoryview(b""))

    def held_bytes(self) -> int:
        """Of the live storages that have been sent or computed."""
        with self.lock:
            return self.live_bytes - sum(x.bytes for x in list(self._dead) if x.is_on_server)

    def _count(self, storage: _Storage) -> None:
        storage.is_on_server = True
        self.live_bytes += storage.bytes
        self.peak_bytes = max(self.peak_bytes, self.live_bytes)

    def _free_dead(self) -> None:
        """But for those that the recording at hand uses."""
        freed = []
        for _ in range(len(self._dead)):
            storage = self._dead.popleft()
            if storage.number in self._slots:
                self._dead.append(storage)
                continue
            del self._storages[storage.number]
            self._spare_numbers.append(storage.number)
            if storage.is_on_server:
                self.live_bytes -= storage.bytes
                freed.append(storage.number)
        self.stream.add(_protocol.free(freed))

    def _queue_labels(self) -> None:
        waiting = []
        for storage in self._unlabelled:
            if storage.reference() is None or not storage.label:
                continue
            if storage.is_on_server:
                self.stream.add(_protocol.label(storage.number, *storage.label))
            else:
                waiting.append(storage)
        self._unlabelled = waiting

    def _declare(self, slot: _Slot) -> _protocol.Slot:
        storage = slot.storage
        dtype = slot.dtype if storage.bytes % slot.dtype.itemsize == 0 else torch.uint8
        if not storage.is_on_server:
            return TEMPORARY if storage.reference() is None else NEW, dtype, storage.bytes
        # So a batch that is sliced from a large tensor does not make a new program.
        if slot.is_plain and not slot.is_written and 2 * (slot.high - slot.low) <= storage.bytes:
            return WINDOW, slot.dtype, slot.high - slot.low
        return EXISTING, dtype, storage.bytes

    def _queue_run(self) -> None:
        self._free_dead()
        self._queue_labels()
        if not self._calls:
            return
        slots = list(self._slots.values())
        declared = tuple(map(self._declare, slots))
        starts = [slot.low if use == WINDOW else 0 for slot, (use, _, _) in zip(slots, declared)]
        places = tuple([slot.place for slot, _, _ in self._views])
        offsets = [(at - starts[slot.place]) // dtype.itemsize for slot, at, dtype in self._views]
        recording = Recording(declared, tuple(self._calls), places, tuple(offsets))
        integers = self._integers
        if recording not in self._programs:
            wholes = [(slot.storage.bytes, slot.low) for slot in slots]
            general = self._growth.generalize(recording, integers, wholes)
            if general:
                recording, integers = general
        program = self._program_for(recording)
        storages, windows = [], []
        for slot, (use, _, size) in zip(slots, recording.slots):
            if use != TEMPORARY:
                storages.append(slot.storage.number)
            if use == WINDOW:
                windows.append(slot.low)
            elif use == NEW:
                slot.storage.bytes = size
                self._count(slot.storage)
        self.stream.add(_protocol.run(program, storages, windows, self._reals, integers))
        self._begin()
        self._free_dead()
        self._queue_labels()

    def _program_for(self, recording: Recording) -> int:
        program = self._programs.pop(recording, None)
        if program is None:
            program = len(self._programs)
            if program == _MOST_PROGRAMS:
                program = self._programs.pop(next(iter(self._programs)))
            self.stream.add(_protocol.define(program, *recording))
            self.compilations += 1
        self._programs[recording] = program
        return program


recorder = Recorder()
