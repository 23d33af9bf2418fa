"""Messages as dataclasses."""

import dataclasses
import enum
import functools
from typing import Any, Callable, Dict, Tuple, Type, TypeVar, Union

from berth._wire import Buffer, fields

Message = TypeVar("Message")


class Enum(enum.IntEnum):
    """A value that only a newer server knows reads as 0."""

    @classmethod
    def _missing_(cls, value: object) -> "Enum":
        return cls(0)


def numbered(number: int) -> Any:
    """Declares a field of a dataclass for decode()."""
    return dataclasses.field(metadata={"number": number})


def decode(cls: Type[Message], message: Buffer) -> Message:
    """Fills a dataclass whose fields are scalars, enums, Lists or Optional dataclasses."""
    layout = _layout(cls)  # type: ignore[arg-type]
    values = {name: absent() for name, _, absent in layout.values()}
    for number, raw in fields(message):
        if number in layout:
            name, read, absent = layout[number]
            if absent is list:
                values[name].append(read(raw))
            else:
                values[name] = read(raw)
    return cls(**values)


def _reader(kind: Any) -> Callable[[Any], Any]:
    if kind is str:
        return lambda raw: str(raw, "utf-8", "replace")
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return functools.partial(decode, kind)
    return lambda raw: kind(raw)


@functools.lru_cache(maxsize=None)
def _layout(cls: Any) -> Dict[int, Tuple[str, Callable[[Any], Any], Callable[[], Any]]]:
    """For each field number: its name, how to read it, and what makes its value when absent."""
    layout = {}
    for field in dataclasses.fields(cls):
        kind: Any = field.type
        absent = kind
        if hasattr(kind, "__args__"):
            absent = type(None) if kind.__origin__ is Union else list
            kind = kind.__args__[0]
        elif issubclass(kind, Enum):
            absent = functools.partial(kind, 0)
        layout[field.metadata["number"]] = field.name, _reader(kind), absent
    return layout
