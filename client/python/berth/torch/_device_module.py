"""torch.berth, which answers what programs and PyTorch itself ask of torch.cuda."""

import contextlib
import time
import types
from typing import Any, ContextManager, List

import torch

from berth.torch import _random
from berth.torch._recorder import recorder


class Event:
    """Recording one that measures time waits for the server."""

    def __init__(self, enable_timing: bool = False, *args: Any, **kwargs: Any) -> None:
        self._is_timed, self._seconds = enable_timing, 0.0

    def record(self, stream: Any = None) -> None:
        if self._is_timed:
            recorder.synchronize()
            self._seconds = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        return (end._seconds - self._seconds) * 1000

    def wait(self, stream: Any = None) -> None:
        """All ops run in one order."""

    def synchronize(self) -> None:
        recorder.synchronize()

    def query(self) -> bool:
        recorder.synchronize()
        return True


class Stream(Event):
    """There is one order of ops, so nothing need wait for another stream."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    wait_stream = wait_event = Event.wait

    def is_capturing(self) -> bool:
        return False


class DeviceModule(types.ModuleType):
    Event, Stream = Event, Stream

    # Otherwise torch.utils.checkpoint does not keep the state of the random numbers.
    _initialized = True

    def __init__(self) -> None:
        super().__init__("torch.berth")

    def is_available(self) -> bool:
        return True

    is_initialized = is_available

    def is_bf16_supported(self, including_emulation: bool = True) -> bool:
        return True

    def _is_in_bad_fork(self) -> bool:
        return False

    is_current_stream_capturing = _is_in_bad_fork

    def device_count(self) -> int:
        return 1

    def current_device(self) -> int:
        return 0

    def get_device_name(self, device: Any = None) -> str:
        return "Berth"

    def set_device(self, device: Any) -> None:
        index = device if isinstance(device, int) else torch.device(device).index
        if index and index > 0:
            raise RuntimeError(f"invalid device ordinal {index}: a Berth server has one device")

    def device(self, device: Any) -> ContextManager[None]:
        return contextlib.nullcontext()

    stream = device

    def current_stream(self, device: Any = None) -> Any:
        return Stream()

    default_stream = current_stream

    def synchronize(self, device: Any = None) -> None:
        recorder.synchronize()

    def empty_cache(self) -> None:
        """Tells the server which tensors have gone. It keeps no cache."""
        recorder.flush()

    def memory_allocated(self, device: Any = None) -> int:
        recorder.flush()
        return recorder.held_bytes()

    def max_memory_allocated(self, device: Any = None) -> int:
        recorder.flush()
        return recorder.peak_bytes

    memory_reserved, max_memory_reserved = memory_allocated, max_memory_allocated

    def reset_peak_memory_stats(self, device: Any = None) -> None:
        recorder.peak_bytes = self.memory_allocated()

    def get_amp_supported_dtype(self) -> List[Any]:
        return [torch.float16, torch.bfloat16]

    def manual_seed(self, seed: int) -> None:
        _random.state.restart(seed)

    manual_seed_all = manual_seed

    def seed(self) -> None:
        _random.state.restart()

    seed_all = seed

    def initial_seed(self) -> int:
        return _random.state.seed % (1 << 64)

    def get_rng_state(self, device: Any = None) -> Any:
        return torch.tensor([_random.state.seed, _random.state.draws], device="cpu").view(
            torch.uint8
        )

    def set_rng_state(self, new_state: Any, device: Any = None) -> None:
        _random.state.seed, _random.state.draws = new_state.cpu().view(torch.int64).tolist()

    def get_rng_state_all(self) -> List[Any]:
        return [self.get_rng_state()]

    def set_rng_state_all(self, new_states: List[Any]) -> None:
        self.set_rng_state(new_states[0])
