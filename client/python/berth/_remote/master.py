"""A session of tensorflow.MasterService that is given its graph as protos."""

import contextlib
import os
import threading
import time
from typing import Any, Dict, List, Sequence

import grpc
from tensorflow.python.framework import errors_impl

from berth import _wire
from berth._remote.link import open_channel
from berth._remote.program import Program

_PAUSE_SECONDS = 0.2
_MOST_TRIES = 100  # Each waits for as long as no server answers.


def _error(code: int, message: str) -> Exception:
    error: Exception = errors_impl._make_specific_exception(None, None, message, code)
    return error


class MasterSession:
    """Waits out a restart of the server, which applies no step twice. Thread-safe."""

    def __init__(self, program: Program, graph: Any) -> None:
        config = program.configure(None).SerializeToString()
        self._channel, self._metadata = open_channel(program.address), program.metadata
        request = _wire.delimited(1, graph.SerializeToString()) + _wire.delimited(2, config)
        reply = dict(_wire.fields(self._call("CreateSession", request)))
        self._handle, self._version = _wire.delimited(1, reply[1]), reply.get(2, 0)
        self._lock = threading.Lock()
        self._closed = False
        program.add_session(self)

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(grpc.RpcError):
            self._method("CloseSession")(self._handle, metadata=self._metadata)

    def extend(self, graph: Any) -> None:
        with self._lock:
            nodes = _wire.delimited(2, graph.SerializeToString())
            self._call("ExtendSession", self._handle + nodes + _wire.integer(3, self._version))
            self._version += 1

    def run(
        self, feeds: Dict[str, bytes], fetches: Sequence[str], targets: Sequence[str] = ()
    ) -> List[memoryview]:
        """Tensors are encoded TensorProtos. Raises TensorFlow's errors."""
        request_id = int.from_bytes(os.urandom(7), "little") + 1
        parts = [self._handle, _wire.integer(7, 1), _wire.integer(8, request_id)]
        for name, tensor in feeds.items():
            head = _wire.text(1, name) + _wire.header(2, len(tensor))
            parts += [_wire.header(2, len(head) + len(tensor)), head, tensor]
        parts += [_wire.text(3, name) for name in fetches]
        parts += [_wire.text(4, name) for name in targets]
        fields = list(_wire.fields(self._call("RunStep", b"".join(parts))))
        outcome = dict(fields)
        if outcome.get(3):
            raise _error(outcome[3], str(outcome.get(4, b""), "utf-8", "replace"))
        return [dict(_wire.fields(value))[2] for number, value in fields if number == 1]

    def _method(self, name: str) -> Any:
        return self._channel.unary_unary("/tensorflow.MasterService/" + name)

    def _call(self, name: str, request: bytes) -> bytes:
        tries = 0
        while True:
            try:
                return bytes(
                    self._method(name)(request, metadata=self._metadata, wait_for_ready=True)
                )
            except grpc.RpcError as error:
                tries += 1
                if error.code() != grpc.StatusCode.UNAVAILABLE or tries == _MOST_TRIES:
                    raise _error(error.code().value[0], error.details() or "") from None
            time.sleep(_PAUSE_SECONDS)
