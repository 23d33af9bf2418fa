"""A memory report as plain text."""

from typing import List, Optional

from berth._memory import MemoryVerdict, ReportLayout, ReportTable


def sentences(verdict: Optional[MemoryVerdict], layout: Optional[ReportLayout]) -> List[str]:
    lines = [verdict.summary, *verdict.details, *verdict.suggestions] if verdict else []
    return lines + (layout.totals if layout else [])


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def cells_of(table: ReportTable) -> List[List[str]]:
    """With the title in place of the first heading."""
    return [[table.title, *table.rows[0].cells[1:]], *(row.cells for row in table.rows[1:])]


def _aligned(table: ReportTable) -> str:
    rows = [[printable(cell) for cell in row] for row in cells_of(table)]
    widths = [max(map(len, column)) for column in zip(*rows)]
    sides = "<" * table.first_number + ">" * len(widths)
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths))
        for row in rows
    )


def summary(verdict: Optional[MemoryVerdict], layout: Optional[ReportLayout]) -> str:
    opening = "\n".join(map(printable, sentences(verdict, layout)))
    return "\n\n".join([opening, *map(_aligned, layout.tables if layout else [])])
