"""Nested fetches and feeds, as tf.Session.run takes them."""

import collections
import sys
from typing import Any, Callable, Dict, Iterator, List, Mapping, Optional, Sequence, Tuple

Builder = Callable[[Sequence[Any]], Any]


def _expansion(item: object) -> Optional[Sequence[Any]]:
    """How TensorFlow fetches and feeds a composite, such as a sparse or a ragged tensor."""
    module = sys.modules.get("tensorflow.python.client.session")
    rows = getattr(module, "_REGISTERED_EXPANSIONS", [])
    return next((row for row in rows if row[0] is not object and isinstance(item, row[0])), None)


def _element(item: Any, role: str) -> Tuple[str, Optional[int]]:
    """The name of a tensor, variable or operation, and its type if the object has one."""
    if isinstance(item, str):
        return item, None
    element = item._as_graph_element() if hasattr(item, "_as_graph_element") else item
    # A tensor of eager TensorFlow has no name.
    name = getattr(element, "name", None)
    if not isinstance(name, str):
        raise TypeError(
            f"{role} is a name, or a tensor, variable or operation of a tf.Graph, and not "
            + type(item).__name__
        )
    return name, getattr(getattr(element, "dtype", None), "as_datatype_enum", None)


class Fetches:
    """The distinct tensors and operations in a structure. A name without ":" is an operation's."""

    def __init__(self, structure: Any) -> None:
        self.tensors: Dict[str, int] = {}  # Each one's place among the values.
        self.operations: List[str] = []
        self.rebuild = self._builder(structure)

    def _builder(self, item: Any) -> Builder:
        cls = type(item)
        if isinstance(item, (list, tuple)):
            make = cls._make if hasattr(cls, "_make") else cls
            return self._container(item, make)
        if isinstance(item, collections.defaultdict):
            return self._container(
                item.values(), lambda parts: cls(item.default_factory, zip(item, parts))
            )
        if isinstance(item, Mapping):
            make = cls if isinstance(item, dict) else dict
            return self._container(item.values(), lambda parts: make(zip(item, parts)))
        if hasattr(cls, "__attrs_attrs__"):
            members = [getattr(item, field.name) for field in cls.__attrs_attrs__]
            return self._container(members, lambda parts: cls(*parts))
        expansion = _expansion(item)
        if expansion:
            return self._container(*expansion[1](item))
        name, _ = _element(item, "a fetch")
        if ":" not in name:
            if name not in self.operations:
                self.operations.append(name)
            return lambda values: None
        index = self.tensors.setdefault(name, len(self.tensors))
        return lambda values: values[index]

    def _container(self, items: Any, make: Builder) -> Builder:
        builders = [self._builder(item) for item in items]
        return lambda values: make([build(values) for build in builders])


def flat_feeds(feeds: Mapping[Any, Any]) -> Iterator[Tuple[str, Optional[int], Any]]:
    """Each feed's name, its type if the key has one, and its value."""
    for key, value in feeds.items():
        expansion = _expansion(key)
        if isinstance(key, tuple):
            if not hasattr(value, "__len__") or len(value) != len(key):
                raise ValueError(f"the feed {key} needs a sequence of {len(key)} values")
            yield from flat_feeds(dict(zip(key, value)))
        elif expansion:
            yield from flat_feeds(dict(expansion[2](key, value)))
        else:
            name, dtype = _element(key, "a feed's key")
            yield name, dtype, value
