"""The parts of a memory report. proto/berth/v1/memory.proto documents each field."""

from dataclasses import dataclass
from typing import List

from berth._records import Enum, numbered


class MemoryKind(Enum):
    UNSPECIFIED = 0
    TEMPORARY = 1
    VARIABLE = 2
    OPTIMIZER_STATE = 3
    SAVED_ACTIVATION = 4
    WORKSPACE = 5
    CONSTANT = 6
    FEED = 7
    CACHE = 8


class MemoryCause(Enum):
    UNSPECIFIED = 0
    TOO_LARGE = 1
    CAP = 2
    DEVICE_FULL = 3
    FRAGMENTATION = 4
    PADDING = 5
    ONLY_A_WARNING = 6
    HOST_MEMORY = 7


@dataclass(frozen=True)
class MemoryBin:
    """The chunks of at least `min_bytes` and less than twice that."""

    min_bytes: int = numbered(1)
    in_use_count: int = numbered(2)
    in_use_bytes: int = numbered(3)
    free_count: int = numbered(4)
    free_bytes: int = numbered(5)


@dataclass(frozen=True)
class MemoryChunk:
    """A buffer or a hole."""

    offset: int = numbered(1)
    bytes: int = numbered(2)
    in_use: bool = numbered(3)
    requested_bytes: int = numbered(4)
    owner: str = numbered(5)
    kind: MemoryKind = numbered(6)
    name: str = numbered(7)
    pinned: bool = numbered(8)
    count: int = numbered(9)
    region: int = numbered(10)
    inferred: bool = numbered(11)


@dataclass(frozen=True)
class HolderShare:
    kind: MemoryKind = numbered(1)
    in_use_bytes: int = numbered(2)
    evicted_bytes: int = numbered(3)
    buffer_count: int = numbered(4)


@dataclass(frozen=True)
class MemoryHolder:
    """What one session or named state holds, or the server itself, or all other users."""

    name: str = numbered(1)
    in_use_bytes: int = numbered(2)
    evicted_bytes: int = numbered(3)
    cap_bytes: int = numbered(4)
    kinds: List[HolderShare] = numbered(5)
    user: str = numbered(6)


@dataclass(frozen=True)
class MemoryRequest:
    """A request that was turned down."""

    bytes: int = numbered(1)
    node: str = numbered(2)
    op: str = numbered(3)
    shape: str = numbered(4)
    dtype: str = numbered(5)
    owner: str = numbered(6)
    step_bytes: int = numbered(7)
    batch_size: int = numbered(8)
    largest_batch_size: int = numbered(9)
    approximate: bool = numbered(10)


@dataclass(frozen=True)
class MemoryVerdict:
    """Why a request was turned down."""

    cause: MemoryCause = numbered(1)
    summary: str = numbered(2)
    details: List[str] = numbered(3)
    suggestions: List[str] = numbered(4)
    shortfall_bytes: int = numbered(5)
    bytes_to_move: int = numbered(6)


@dataclass(frozen=True)
class StepTensor:
    """Live from instruction `first` to instruction `last`, both included."""

    name: str = numbered(1)
    type: str = numbered(2)
    kind: MemoryKind = numbered(3)
    bytes: int = numbered(4)
    first: int = numbered(5)
    last: int = numbered(6)


@dataclass(frozen=True)
class StepShare:
    kind: MemoryKind = numbered(1)
    bytes: int = numbered(2)


@dataclass(frozen=True)
class StepMemory:
    """What a step takes on top of what outlives it."""

    peak_bytes: int = numbered(1)
    peak_instruction: int = numbered(2)
    instruction_count: int = numbered(3)
    lower_bound: bool = numbered(4)
    at_peak: List[StepShare] = numbered(5)
    tensors: List[StepTensor] = numbered(6)
    omitted_tensor_count: int = numbered(7)


@dataclass(frozen=True)
class ReportRow:
    cells: List[str] = numbered(1)


@dataclass(frozen=True)
class ReportTable:
    """The first row has the headings."""

    id: str = numbered(1)
    title: str = numbered(2)
    note: str = numbered(3)
    rows: List[ReportRow] = numbered(4)
    first_number: int = numbered(5)


@dataclass(frozen=True)
class ReportLayout:
    """A report in words and tables, as the server lays it out for every view."""

    totals: List[str] = numbered(1)
    tables: List[ReportTable] = numbered(2)
    kind_names: List[str] = numbered(3)
