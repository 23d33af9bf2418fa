"""The kinds of eager resource that a function on the server can use."""

import itertools
import weakref
from typing import Any, Dict, List, Sequence

from tensorflow.core.framework import attr_value_pb2, node_def_pb2
from tensorflow.python.framework import dtypes, tensor_shape
from tensorflow.python.ops import gen_lookup_ops, gen_resource_variable_ops

_numbers = itertools.count()


def node(name: str, op: str, inputs: Sequence[str] = (), **attributes: Any) -> Any:
    """Each attribute is the fields of an AttrValue."""
    values = {key: attr_value_pb2.AttrValue(**fields) for key, fields in attributes.items()}
    return node_def_pb2.NodeDef(name=name, op=op, input=inputs, attr=values)


def number_of(dtype: Any) -> int:
    return int(dtypes.as_dtype(dtype).as_datatype_enum)


class Resource:
    def __init__(self, handle: Any) -> None:
        self.handle = weakref.ref(handle)
        self.number = next(_numbers)


class Iterator(Resource):
    """It stays in the script, and the server asks for each element."""

    def __init__(self, handle: Any, attributes: Dict[str, Any]) -> None:
        super().__init__(handle)
        self.types = tuple(map(number_of, attributes["output_types"]))


class Resident(Resource):
    """State with a copy on the server, where the node `name` is its handle.

    `name`/write sets that copy from the feeds `name`/0, /1 and so on, and `name`/read gives it.
    """

    can_change = True
    types: List[int]

    def __init__(self, handle: Any) -> None:
        super().__init__(handle)
        self.name = f"resource{self.number}"
        self.is_declared = False
        self.is_stale_here = False
        self.is_stale_there = True
        self.writers = 0  # Functions that are running on the server, and may change it.
        self.has_escaped = False  # A local dataset has it, and may use it at any time.

    def _feeds(self) -> List[Any]:
        return [
            node(f"{self.name}/{i}", "Placeholder", dtype={"type": dtype})
            for i, dtype in enumerate(self.types)
        ]

    def nodes(self) -> List[Any]:
        raise NotImplementedError

    def read(self) -> List[Any]:
        raise NotImplementedError

    def write(self, values: List[Any]) -> None:
        raise NotImplementedError

    def is_initialized(self) -> bool:
        return True


class Variable(Resident):
    def __init__(self, handle: Any, attributes: Dict[str, Any]) -> None:
        super().__init__(handle)
        self.types = [number_of(attributes["dtype"])]
        self._label = attributes.get("debug_name") or "variable"

    def nodes(self) -> List[Any]:
        name, dtype = self.name, {"type": self.types[0]}
        label = {"s": f"{self._label.rstrip('/')}/{self.number}".encode()}  # For memory reports.
        return [
            *self._feeds(),
            node(name, "VarHandleOp", dtype=dtype, shared_name=label),
            node(name + "/write", "AssignVariableOp", [name, name + "/0"], dtype=dtype),
            node(name + "/read", "ReadVariableOp", [name], dtype=dtype),
            node(name + "/free", "DestroyResourceOp", [name]),
        ]

    def read(self) -> List[Any]:
        return [gen_resource_variable_ops.read_variable_op(self.handle(), self.types[0])]

    def write(self, values: List[Any]) -> None:
        gen_resource_variable_ops.assign_variable_op(self.handle(), values[0])

    def is_initialized(self) -> bool:
        return bool(gen_resource_variable_ops.var_is_initialized_op(self.handle()))


class Table(Resident):
    def __init__(self, handle: Any, attributes: Dict[str, Any], can_change: bool) -> None:
        super().__init__(handle)
        self.can_change = can_change
        self.types = [number_of(attributes[key]) for key in ("key_dtype", "value_dtype")]
        self._shape = tensor_shape.as_shape(attributes.get("value_shape", []))

    def nodes(self) -> List[Any]:
        name, (keys, values) = self.name, ({"type": dtype} for dtype in self.types)
        spec = {"key_dtype": keys, "value_dtype": values}
        op = "MutableHashTableOfTensorsV2" if self._shape.rank else "MutableHashTableV2"
        return [
            *self._feeds(),
            node(name, op, [], value_shape={"shape": self._shape.as_proto()}, **spec),
            node(name + "/write", "LookupTableImportV2", [name, name + "/0", name + "/1"]),
            node(name + "/read", "LookupTableExportV2", [name], Tkeys=keys, Tvalues=values),
            node(name + "/free", "LookupTableRemoveV2", [name, name + "/read"]),
        ]

    def read(self) -> List[Any]:
        return list(gen_lookup_ops.lookup_table_export_v2(self.handle(), *self.types))

    def write(self, values: List[Any]) -> None:
        gen_lookup_ops.lookup_table_import_v2(self.handle(), *values)

    def is_initialized(self) -> bool:
        return self.can_change or bool(gen_lookup_ops.lookup_table_size_v2(self.handle()) > 0)


def _static_table(handle: Any, attributes: Dict[str, Any]) -> Table:
    return Table(handle, attributes, can_change=False)


def _mutable_table(handle: Any, attributes: Dict[str, Any]) -> Table:
    return Table(handle, attributes, can_change=True)


# By the op whose first result is the handle.
MAKERS: Dict[str, Any] = {
    "VarHandleOp": Variable,
    "AnonymousIteratorV2": Iterator,
    "AnonymousIteratorV3": Iterator,
    "HashTableV2": _static_table,
    "AnonymousHashTable": _static_table,
    "MutableHashTableV2": _mutable_table,
    "MutableHashTableOfTensorsV2": _mutable_table,
    "AnonymousMutableHashTable": _mutable_table,
    "AnonymousMutableHashTableOfTensors": _mutable_table,
}

# The ops that leave the resource of their first input as it is.
READERS = {
    "DisableCopyOnRead",
    "LookupTableExportV2",
    "LookupTableFindV2",
    "LookupTableSizeV2",
    "ReadVariableOp",
    "ResourceGather",
    "ResourceGatherNd",
    "VarIsInitializedOp",
    "VariableShape",
}
