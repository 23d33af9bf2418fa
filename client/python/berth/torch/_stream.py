"""The call to the server, which is made again when it breaks. Not thread-safe."""

import atexit
import os
import queue
import sys
import threading
import time
from typing import Any, FrozenSet, List, Optional, Union

import torch

from berth._address import parse_addresses
from berth._connection import PROMPTLY, Connection, FilePath
from berth._errors import Error, UnavailableError, error_of
from berth._messages import Failure
from berth._records import decode
from berth._wire import Buffer
from berth.torch import _protocol

# Requests are kept until a reply shows that the server has them. Past these, one is asked for.
_MOST_KEPT_BYTES = 64 << 20
_MOST_KEPT_REQUESTS = 64
_FULL_REQUEST_BYTES = 1 << 20
_PATIENCE_SECONDS = 600
_OUT_OF_RANGE = 11


def _exception_for(failure: Failure) -> Exception:
    """Of the class that PyTorch would raise."""
    error: Exception = RuntimeError(failure.message)
    if failure.memory is not None:
        # Programs that shrink their batch look for these words.
        error = torch.OutOfMemoryError("CUDA out of memory on Berth. " + failure.message)
        vars(error)["memory"] = failure.memory
    elif failure.code == _OUT_OF_RANGE:
        error = IndexError(failure.message)
    error.__cause__ = error_of(failure)
    error.__suppress_context__ = True
    return error


def is_from_server(error: BaseException) -> bool:
    return isinstance(error.__cause__, Error)


class _Call:
    """A thread takes the replies, so that Ctrl-C can end a wait without ending the call."""

    def __init__(self, connection: Connection, handle: str) -> None:
        self.requests: queue.SimpleQueue[Optional[bytes]] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Union[bytes, Error]] = queue.SimpleQueue()
        self.requests.put(_protocol.hello(handle, os.getpid()))
        replies = connection.converse("/berth.v1.Tensors/Use", iter(self.requests.get, None))
        self.listener = threading.Thread(target=self._listen, args=[replies], daemon=True)
        self.listener.start()

    def _listen(self, replies: Any) -> None:
        ending: Error = UnavailableError("the server has ended the call")
        try:
            for reply in replies:
                self._replies.put(reply)
        except Error as error:
            ending = error
        self.requests.put(None)
        self._replies.put(ending)

    def next_reply(self) -> _protocol.Reply:
        reply = self._replies.get()
        if isinstance(reply, Error):
            raise reply
        return decode(_protocol.Reply, reply)


class Stream:
    def __init__(self) -> None:
        self.round_trips = self.bytes_sent = 0
        self._settings: Any = (None, None, None)
        self._connection: Optional[Connection] = None
        self._call: Optional[_Call] = None
        self._handle = ""
        self._ops: FrozenSet[str] = frozenset()
        self._process = 0
        self._number = 0
        self._parts: List[Buffer] = []
        self._part_bytes = 0
        self._kept: List[bytes] = []

    @property
    def is_open(self) -> bool:
        return bool(self._handle)

    def configure(
        self, address: Optional[str], token: Optional[str], ca: Optional[FilePath]
    ) -> None:
        if self.is_open:
            raise RuntimeError("the server must be chosen before the first tensor is sent to it")
        parse_addresses(address)
        self._settings = address, token, ca

    def ops(self) -> FrozenSet[str]:
        """Those that the server has."""
        self._open()
        return self._ops

    def add(self, command: List[Buffer]) -> None:
        """It goes with the next request."""
        self._parts += command
        self._part_bytes += sum(map(len, command))

    @property
    def is_full(self) -> bool:
        return self._part_bytes >= _FULL_REQUEST_BYTES

    def send(self) -> None:
        if len(self._kept) >= _MOST_KEPT_REQUESTS or sum(map(len, self._kept)) > _MOST_KEPT_BYTES:
            self.read(0, 0, memoryview(b""))
        elif self._parts:
            self._post()

    def read(self, storage: int, offset: int, into: memoryview) -> None:
        """Sends what has been added, and waits for the bytes."""
        self._parts.append(_protocol.read(storage, offset, len(into)))
        self._post()
        self.round_trips += 1
        while True:
            try:
                failure = self._receive(self._call or self._resume(), into)
                break
            except Error as error:
                self._call = None
                if not isinstance(error, UnavailableError) or self._connection is None:
                    raise RuntimeError(error.message) from error
        self._kept.clear()
        if failure:
            raise _exception_for(failure)

    def _receive(self, call: _Call, into: memoryview) -> Optional[Failure]:
        filled = 0
        while True:
            reply = call.next_reply()
            if reply.number != self._number:  # Of a wait that was interrupted.
                continue
            if reply.data:
                into[filled : filled + len(reply.data)] = reply.data
                filled += len(reply.data)
            if reply.is_last:
                return reply.failure

    def _post(self) -> None:
        self._open()
        request = _protocol.request(self._number + 1, self._parts)
        self._number += 1
        self._parts, self._part_bytes = [], 0
        self._kept.append(request)
        self.bytes_sent += len(request)
        if self._call:
            self._call.requests.put(request)

    def _open(self) -> None:
        if self._process == os.getpid():
            return
        if self.is_open:
            raise RuntimeError(
                "a forked process cannot use Berth's device once its parent has. Keep tensors on "
                "the CPU in a DataLoader's workers, or use the start method 'spawn'."
            )
        address, token, ca = self._settings
        addresses = parse_addresses(address)
        for each in addresses:
            try:
                self._greet(Connection(each, token, ca))
                break
            except Error as error:
                if each == addresses[-1]:
                    raise RuntimeError(error.message) from error
        self._process = os.getpid()
        atexit.register(self._close)

    def _greet(self, connection: Connection) -> _Call:
        call = _Call(connection, self._handle)
        greeting = call.next_reply()
        self.round_trips += 1
        self._connection, self._call = connection, call
        self._handle, self._ops = greeting.session_handle, frozenset(greeting.ops)
        return call

    def _resume(self) -> _Call:
        assert self._connection
        start, has_said = time.monotonic(), False
        while True:
            try:
                call = self._greet(self._connection)
                break
            except UnavailableError as error:
                if time.monotonic() - start > _PATIENCE_SECONDS:
                    raise RuntimeError(error.message) from error
            if not has_said:
                print(f"berth.torch: waiting for {self._connection.address}", file=sys.stderr)
                has_said = True
            time.sleep(0.2)
        for request in self._kept:
            call.requests.put(request)
        return call

    def _close(self) -> None:
        if self._call and self._process == os.getpid():
            self._call.requests.put(_protocol.CLOSE)
            self._call.listener.join(PROMPTLY)
