"""Where every byte of a device is. proto/berth/v1/memory.proto documents each field."""

from dataclasses import dataclass
from typing import List, Optional

from berth._memory import (
    MemoryBin,
    MemoryChunk,
    MemoryHolder,
    MemoryRequest,
    MemoryVerdict,
    ReportLayout,
    StepMemory,
)
from berth._memory_html import picture
from berth._memory_text import summary
from berth._records import numbered


@dataclass(frozen=True)
class MemoryReport:
    """A heap at one moment. It prints as a summary, and draws itself in a notebook."""

    device: str = numbered(1)
    limit_bytes: int = numbered(2)
    in_use_bytes: int = numbered(3)
    peak_bytes: int = numbered(4)
    allocation_count: int = numbered(5)
    largest_allocation_bytes: int = numbered(6)
    largest_hole_bytes: int = numbered(7)
    free_bytes: int = numbered(8)
    padding_bytes: int = numbered(9)
    mapped_bytes: int = numbered(10)
    host_limit_bytes: int = numbered(11)
    evicted_bytes: int = numbered(12)
    total_moved_bytes: int = numbered(13)
    total_evicted_bytes: int = numbered(14)
    total_restored_bytes: int = numbered(15)
    bins: List[MemoryBin] = numbered(16)
    chunks: List[MemoryChunk] = numbered(17)
    owners: List[MemoryHolder] = numbered(18)
    refused: Optional[MemoryRequest] = numbered(19)
    verdict: Optional[MemoryVerdict] = numbered(20)
    step: Optional[StepMemory] = numbered(21)
    inferences: List[str] = numbered(22)
    layout: Optional[ReportLayout] = numbered(23)

    def __repr__(self) -> str:
        return summary(self.verdict, self.layout)

    def _repr_html_(self) -> str:
        return picture(self.verdict, self.layout, self.chunks, self.step)
