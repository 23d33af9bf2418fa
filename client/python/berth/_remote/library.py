"""What can be told of a traced function from its definition."""

from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

from berth._remote.resources import READERS

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_IFS = ("If", "StatelessIf")
_LOOPS = ("While", "StatelessWhile")


def _source(edge: str) -> Tuple[str, int]:
    """Within a function, "node:argument:3" is an output of a node, and "x" a parameter."""
    parts = edge.split(":")
    return parts[0], int(parts[2]) if len(parts) == 3 else 0


def _bodies(node: Any) -> List[Tuple[str, int]]:
    """The functions to which the node hands its inputs, each with the first that it hands on."""
    if node.op in _CALLS:
        return [(node.attr["f"].func.name, 0)]
    if node.op in _IFS:
        return [(node.attr[branch].func.name, 1) for branch in ("then_branch", "else_branch")]
    if node.op in _LOOPS:
        return [(node.attr[part].func.name, 0) for part in ("body", "cond")]
    return []


class Library:
    """A function, and all that it calls."""

    def __init__(self, name: str, find: Callable[[str], Any]) -> None:
        self.definitions: Dict[str, Any] = {}
        waiting = [name]
        while waiting:
            name = waiting.pop()
            if name not in self.definitions:
                self.definitions[name] = find(name)
                waiting += self._named_in(self.definitions[name])
        self._consumers: Dict[str, Dict[Tuple[str, int], List[Tuple[Any, int]]]] = {}

    def nodes(self) -> Iterator[Any]:
        return (node for function in self.definitions.values() for node in function.node_def)

    def may_write(self, function: str, parameter: int) -> bool:
        """Of a resource. It errs towards yes."""
        name = self.definitions[function].signature.input_arg[parameter].name
        return self._may_write(function, (name, 0))

    def contents_of_optional(self, function: str, result: int) -> Optional[List[int]]:
        """The types in a result that is an optional. None if it is not known to be one."""
        definition = self.definitions[function]
        return self._contents(
            function, definition.ret[definition.signature.output_arg[result].name]
        )

    def _may_write(self, function: str, source: Tuple[str, int]) -> bool:
        for node, index in self._consumers_in(function).get(source, []):
            bodies = _bodies(node)
            if node.op == "Identity" or node.op in _LOOPS:
                if self._may_write(function, (node.name, index)):
                    return True
            elif node.op not in READERS and not bodies:
                return True
            if any(self.may_write(body, index - first) for body, first in bodies):
                return True
        return False

    def _consumers_in(self, function: str) -> Dict[Tuple[str, int], List[Tuple[Any, int]]]:
        if function not in self._consumers:
            consumers = self._consumers[function] = {}
            for node in self.definitions[function].node_def:
                for index, edge in enumerate(node.input):
                    consumers.setdefault(_source(edge), []).append((node, index))
        return self._consumers[function]

    def _contents(self, function: str, edge: str) -> Optional[List[int]]:
        name, index = _source(edge)
        node = next((n for n in self.definitions[function].node_def if n.name == name), None)
        if node is None:
            return None
        if node.op == "Identity":
            return self._contents(function, node.input[0])
        if node.op == "OptionalFromValue":
            return list(node.attr["Toutput_types"].list.type)
        if node.op == "IteratorGetNextAsOptional":
            return list(node.attr["output_types"].list.type)
        bodies = _bodies(node)[: 1 if node.op in _LOOPS else None]
        found = (self.contents_of_optional(body, index) for body, _ in bodies)
        return next((types for types in found if types is not None), None)

    @staticmethod
    def _named_in(function: Any) -> List[str]:
        values = [value for node in function.node_def for value in node.attr.values()]
        single = [value.func.name for value in values if value.HasField("func")]
        return single + [each.name for value in values for each in value.list.func]
