"""The nodes through which a session calls a traced function."""

from typing import Any, Dict, List, Optional, Sequence

from tensorflow.core.framework import function_pb2, graph_pb2, types_pb2
from tensorflow.python.framework import tensor_util

from berth._remote.resources import Iterator, Resident, Resource, node

# The token under which the server asks for an iterator's next element, given its number.
NEXT_ELEMENT = b"berth.next"


def _types(types: Sequence[int]) -> Dict[str, Any]:
    return {"list": {"type": types}}


def _element(types: Sequence[int]) -> Dict[str, Any]:
    shapes = {"list": {"shape": [{"unknown_rank": True}] * len(types)}}
    return {"output_types": _types(types), "output_shapes": shapes}


def _constant(name: str, value: Any, dtype: int) -> Any:
    tensor = tensor_util.make_tensor_proto(value, dtype)
    return node(name, "Const", dtype={"type": dtype}, value={"tensor": tensor})


class CallGraph:
    """Argument i is fed as `scope`/i: a tensor, or an iterator's number. `scope`/call is the call.

    A result is one fetch. An optional is whether it has a value, and then its contents.
    """

    def __init__(
        self,
        scope: str,
        signature: Any,
        resources: Sequence[Optional[Resource]],
        optionals: Dict[int, List[int]],
    ) -> None:
        self.graph = graph_pb2.GraphDef()
        self.fetches: List[str] = []
        self._controls: List[str] = []
        argument_types = [argument.type for argument in signature.input_arg]
        result_types = [result.type for result in signature.output_arg]
        inputs = [
            self._argument(f"{scope}/{i}", dtype, resource)
            for i, (dtype, resource) in enumerate(zip(argument_types, resources))
        ]
        self.call = self._add(
            f"{scope}/call",
            "StatefulPartitionedCall",
            inputs + self._controls,
            f={"func": {"name": signature.name}},
            Tin=_types(argument_types),
            Tout=_types(result_types),
        )
        for i in range(len(result_types)):
            if i in optionals:
                self._unpack(f"{scope}/result{i}", f"{self.call}:{i}", optionals[i])
            else:
                self.fetches.append(f"{self.call}:{i}")

    def _add(self, name: str, op: str, inputs: Sequence[str] = (), **attributes: Any) -> str:
        self.graph.node.append(node(name, op, inputs, **attributes))
        return name

    def _argument(self, name: str, dtype: int, resource: Optional[Resource]) -> str:
        if isinstance(resource, Resident):
            return resource.name
        if isinstance(resource, Iterator):
            return self._iterator(name, resource.types)
        return self._add(name, "Placeholder", dtype={"type": dtype})

    def _iterator(self, name: str, types: Sequence[int]) -> str:
        """Over a dataset that asks the script for each element, until that has none."""
        number = [types_pb2.DT_INT64]
        self._add(name, "Placeholder", dtype={"type": number[0]})
        self.graph.node.append(_constant(name + "/endless", -1, number[0]))
        once = self._add(name + "/once", "TensorDataset", [name], Toutput_types=_types(number))
        numbers = self._add(name + "/numbers", "RepeatDataset", [once, name + "/endless"])
        ask = node("next", "PyFunc", ["number"], token={"s": NEXT_ELEMENT}, Tout=_types(types))
        function = function_pb2.FunctionDef(node_def=[ask])
        function.signature.name = name + "/next"
        function.signature.input_arg.add(name="number", type=number[0])
        for i, dtype in enumerate(types):
            function.signature.output_arg.add(name=f"part{i}", type=dtype)
            function.ret[f"part{i}"] = f"next:output:{i}"
        self.graph.library.function.append(function)
        mapping = {"f": {"func": {"name": name + "/next"}}, "Targuments": _types([])}
        dataset = self._add(name + "/elements", "MapDataset", [numbers], **mapping)
        iterator = self._add(name + "/iterator", "AnonymousIteratorV3", **_element(types))
        self._controls.append("^" + self._add(name + "/start", "MakeIterator", [dataset, iterator]))
        return iterator

    def _unpack(self, name: str, optional: str, types: Sequence[int]) -> None:
        has_value = self._add(name, "OptionalHasValue", [optional])
        self.fetches.append(has_value)
        fork = self._add(name + "/fork", "Switch", [optional, has_value])
        contents = self._add(
            name + "/contents", "OptionalGetValue", [fork + ":1"], **_element(types)
        )
        is_empty = self._add(name + "/empty", "Identity", [fork + ":0"])
        for i, dtype in enumerate(types):
            filler = _constant(f"{name}/filler{i}", [], dtype)
            filler.input.append("^" + is_empty)
            self.graph.node.append(filler)
            self.fetches.append(self._add(f"{name}/{i}", "Merge", [f"{contents}:{i}", filler.name]))
