"""A memory report in words and tables."""

from typing import TYPE_CHECKING, List, NamedTuple

if TYPE_CHECKING:
    from berth._memory import MemoryReport

# By MemoryKind.
KIND_NAMES = [
    "in use",
    "temporaries",
    "variables",
    "optimizer state",
    "saved activations",
    "workspaces",
    "constants",
    "feeds",
    "caches",
]
_ROWS_LISTED = 10


class Table(NamedTuple):
    rows: List[List[str]]  # The first has the titles.
    first_number: int  # The columns from this one on are aligned right.


def format_bytes(size: int) -> str:
    power = max(size.bit_length() - 1, 0) // 10
    return f"{size / 1024**power:.2f} {'KMGTPE'[power - 1]}iB" if power else f"{size} B"


def sentences(report: "MemoryReport") -> List[str]:
    verdict, step = report.verdict, report.step
    lines = [verdict.summary, *verdict.details, *verdict.suggestions] if verdict else []
    device = report.device and report.device + ": "
    lines.append(
        f"{device}{format_bytes(report.in_use_bytes)} in use of "
        f"{format_bytes(report.limit_bytes)}, peak {format_bytes(report.peak_bytes)}"
    )
    if report.evicted_bytes:
        lines.append(f"Evicted to the host: {format_bytes(report.evicted_bytes)}")
    if step:
        bound = "at least " if step.lower_bound else ""
        lines.append(f"The step's own peak: {bound}{format_bytes(step.peak_bytes)}")
    return lines


def tables(report: "MemoryReport") -> List[Table]:
    owners = [["Owner", "Kind", "Buffers", "On the device", "Evicted"]]
    for owner in report.owners:
        for share in owner.kinds:
            sizes = format_bytes(share.in_use_bytes), format_bytes(share.evicted_bytes)
            owners.append([owner.name, KIND_NAMES[share.kind], str(share.buffer_count), *sizes])
    buffers = [["Largest buffers", "Owner", "Kind", "Size"]]
    for chunk in sorted(report.chunks, key=lambda chunk: -chunk.bytes):
        if chunk.name and len(buffers) <= _ROWS_LISTED:
            size = format_bytes(chunk.bytes)
            buffers.append([chunk.name, chunk.owner, KIND_NAMES[chunk.kind], size])
    at_peak = [["Largest at the step's peak", "Type", "Kind", "Size"]]
    step = report.step
    for tensor in step.tensors if step else []:
        if step and tensor.first <= step.peak_instruction <= tensor.last:
            size = format_bytes(tensor.bytes)
            at_peak.append([tensor.name, tensor.type, KIND_NAMES[tensor.kind], size])
    found = [Table(at_peak[: _ROWS_LISTED + 1], 3), Table(owners, 2), Table(buffers, 3)]
    return [table for table in found if table.rows[1:]]


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _aligned(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    sides = "<" * table.first_number + ">" * len(widths)
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths))
        for row in rows
    )


def summary(report: "MemoryReport") -> str:
    opening = "\n".join(map(printable, sentences(report)))
    return "\n\n".join([opening, *map(_aligned, tables(report))])
