"""A memory report as HTML with no script, which a notebook keeps even when it is not trusted."""

import html
from typing import Dict, List, Optional, Tuple

from berth._memory import MemoryChunk, MemoryVerdict, ReportLayout, ReportTable, StepMemory
from berth._memory_text import cells_of, printable, sentences

# By MemoryKind, as on the server's pages.
_COLOURS = [
    "#5581be",
    "#ed9e26",
    "#3d7dd6",
    "#8a55be",
    "#51c29c",
    "#ca498a",
    "#49b5ca",
    "#93be55",
    "#808893",
]
_HOLE = "#8883"
_WIDTH = 900
_MAP_HEIGHT = 36
_TIMELINE_HEIGHT = 140


class _Markup(str):
    """What _element() has made. Any other string is text, and is escaped."""


def _element(tag: str, *children: str, **attributes: object) -> _Markup:
    opening = "".join(
        f' {name.rstrip("_")}="{html.escape(str(value))}"' for name, value in attributes.items()
    )
    inside = "".join(c if isinstance(c, _Markup) else html.escape(printable(c)) for c in children)
    return _Markup(f"<{tag}{opening}>{inside}</{tag}>")


def _size(size: int) -> str:
    power = max(size.bit_length() - 1, 0) // 10
    return f"{size / 1024**power:.2f} {'KMGTPE'[power - 1]}iB" if power else f"{size} B"


def _box(x: float, y: float, width: float, height: float, fill: str, tip: str) -> _Markup:
    place = {"x": x, "y": y, "width": max(width, 0.5), "height": height}
    rounded = {name: f"{value:.2f}" for name, value in place.items()}
    return _element("rect", _element("title", tip), fill=fill, **rounded)


def _chart(title: str, height: int, boxes: List[_Markup]) -> _Markup:
    style = f"display:block;width:100%;max-width:{_WIDTH}px;background:{_HOLE}"
    drawing = _element("svg", *boxes, viewBox=f"0 0 {_WIDTH} {height}", role="img", style=style)
    return _element("div", _element("b", title), drawing, style="margin:8px 0")


def _address_map(chunks: List[MemoryChunk], names: List[str]) -> _Markup:
    buffers = [chunk for chunk in chunks if chunk.in_use]
    extent = max(max(chunk.offset + chunk.bytes for chunk in buffers), 1)
    boxes = []
    for chunk in buffers:
        words = chunk.name, chunk.owner, names[chunk.kind], _size(chunk.bytes)
        x, width = _WIDTH * chunk.offset / extent, _WIDTH * chunk.bytes / extent
        tip = ", ".join(filter(None, words))
        boxes.append(_box(x, 0, width - 0.5, _MAP_HEIGHT, _COLOURS[chunk.kind], tip))
    return _chart(f"Addresses, the first {_size(extent)}", _MAP_HEIGHT, boxes)


def _timeline(step: StepMemory, names: List[str]) -> _Markup:
    """What is live at each instruction, stacked by kind. A column shows its fullest instruction."""
    length = max(step.instruction_count, *(tensor.last + 1 for tensor in step.tensors))
    changes: Dict[int, List[Tuple[int, int]]] = {}
    for tensor in step.tensors:
        changes.setdefault(tensor.first, []).append((tensor.kind, tensor.bytes))
        changes.setdefault(tensor.last + 1, []).append((tensor.kind, -tensor.bytes))
    live = [0] * len(_COLOURS)
    columns = [list(live) for _ in range(min(length, _WIDTH // 4))]
    for instruction in range(length):
        for kind, change in changes.get(instruction, []):
            live[kind] += change
        column = instruction * len(columns) // length
        columns[column] = max(columns[column], list(live), key=sum)
    scale = _TIMELINE_HEIGHT / max(1, *map(sum, columns))
    width, boxes = _WIDTH / len(columns), []
    for index, sizes in enumerate(columns):
        y = float(_TIMELINE_HEIGHT)
        for kind, size in reversed(list(enumerate(sizes))):
            if size:
                y -= size * scale
                tip = f"{names[kind]}, {_size(size)}"
                boxes.append(_box(index * width, y, width + 0.3, size * scale, _COLOURS[kind], tip))
    return _chart(f"Over the step's {length} instructions", _TIMELINE_HEIGHT, boxes)


def _legend(kinds: List[int], names: List[str]) -> _Markup:
    entries: List[str] = []
    for kind in sorted(set(kinds)):
        swatch = _element("span", "\u25a0 ", style=f"color:{_COLOURS[kind]}")
        entries.append(_element("span", swatch, names[kind], style="margin-right:1em"))
    return _element("div", *entries)


def _table(table: ReportTable) -> _Markup:
    def row(tag: str, cells: List[str]) -> _Markup:
        sides = ["left"] * table.first_number + ["right"] * len(cells)
        styles = (f"text-align:{side};padding:2px 12px 2px 0" for side in sides)
        return _element("tr", *(_element(tag, c, style=s) for c, s in zip(cells, styles)))

    headings, *rest = cells_of(table)
    rows = [row("th", headings), *(row("td", cells) for cells in rest)]
    return _element("table", *rows, style="margin:8px 0")


def picture(
    verdict: Optional[MemoryVerdict],
    layout: Optional[ReportLayout],
    chunks: List[MemoryChunk],
    step: Optional[StepMemory],
) -> str:
    parts = [_element("div", line) for line in sentences(verdict, layout)]
    names = layout.kind_names if layout else [""] * len(_COLOURS)
    kinds: List[int] = [chunk.kind for chunk in chunks if chunk.in_use]
    if kinds:
        parts.append(_address_map(chunks, names))
    if step and step.tensors:
        parts.append(_timeline(step, names))
        kinds += [tensor.kind for tensor in step.tensors]
    parts += [_legend(kinds, names), *map(_table, layout.tables if layout else [])]
    # The classes keep a notebook from typesetting a name with dollar signs as mathematics.
    return "" + _element("div", *parts, class_="tex2jax_ignore mathjax_ignore")
