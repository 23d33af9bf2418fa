"""Runs the script's Python functions for a server. Import it after TensorFlow."""

import threading
from typing import Any, Callable, Dict, Tuple

from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import config_pb2
from tensorflow.python.framework import errors_impl, importer, ops

from berth._remote import messages, tensors
from berth._remote.messages import Refusal, Request

_OPS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")


class Callbacks:
    """Runs each in a local session, so that values and exceptions are TensorFlow's own doing."""

    def __init__(self, open_local_session: Callable[[Any, Any], Any]) -> None:
        self._open_local_session = open_local_session
        self._sessions: Dict[Tuple[Any, ...], Any] = {}
        self._lock = threading.Lock()

    def run(self, request: Request) -> bytes:
        if request.op not in _OPS:
            raise Refusal(messages.INVALID_ARGUMENT, "berth.exec serves no such request")
        feeds = {f"x{i}:0": tensors.decode(each) for i, each in enumerate(request.tensors)}
        fetches = [f"call:{i}" for i in range(len(request.result_types))]
        try:
            *results, _ = self._session_for(request).run([*fetches, "call"], feeds)
        except errors_impl.OpError as error:
            raise Refusal(error.error_code, error.message) from None
        return messages.tensors(list(map(tensors.encode, results, request.result_types)))

    def _session_for(self, request: Request) -> Any:
        argument_types = tuple(map(tensors.dtype_of, request.tensors))
        key = request.op, bytes(request.data), argument_types, tuple(request.result_types)
        with self._lock:
            if key not in self._sessions:
                # On the calling thread, or callbacks that wait for each other could use up a pool.
                config = config_pb2.ConfigProto(
                    device_count={"GPU": 0}, inter_op_parallelism_threads=-1
                )
                self._sessions[key] = self._open_local_session(_graph_of(*key), config)
            return self._sessions[key]


def _graph_of(op: str, token: bytes, arguments: Tuple[int, ...], results: Tuple[int, ...]) -> Any:
    definition = graph_pb2.GraphDef()
    names = [f"x{i}" for i in range(len(arguments))]
    for name, dtype in zip(names, arguments):
        definition.node.add(name=name, op="Placeholder").attr["dtype"].type = dtype
    call = definition.node.add(name="call", op=op, input=names)
    call.attr["token"].s = token
    for attribute, types in ("Tin", arguments), ("Tout", results):
        call.attr[attribute].list.SetInParent()
        call.attr[attribute].list.type.extend(types)
    with ops.Graph().as_default() as graph:
        importer.import_graph_def(definition, name="")
    return graph
