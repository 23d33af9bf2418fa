"""A graph and its variables on a server."""

import contextlib
import itertools
import math
import os
import threading
import warnings
import weakref
from typing import (
    Any,
    Dict,
    Generator,
    Iterable,
    Iterator,
    List,
    Mapping,
    NamedTuple,
    Optional,
    Set,
    Tuple,
)

from berth import _records, _tensors, _wire
from berth._connection import PROMPTLY, Connection, FilePath
from berth._errors import (
    AbortedError,
    Error,
    PerformanceWarning,
    ResourceExhaustedError,
    UnavailableError,
    error_of,
)
from berth._graph import Addition, is_tf_graph
from berth._memory_report import MemoryReport
from berth._messages import Check, Diagnosis, Failure
from berth._server import Server, Servers, best_first, servers_of
from berth._structure import Fetches, flat_feeds
from berth._tensors import Tensor, TensorSpec
from berth._wire import Buffer

Feeds = Optional[Mapping[Any, Any]]

# The events of a RunResponse.
_FETCH, _STEP, _WARNING, _FAILURE = 1, 2, 3, 5
# Check never looks at the values of a larger feed.
_MAX_CHECKED_BYTES = 64 << 10


class Step(NamedTuple):
    """A step that has finished. The times add up the steps since the last one reported."""

    number: int  # From 1.
    values: Any
    compile_seconds: float
    run_seconds: float


class VariableInfo(NamedTuple):
    name: str
    dtype: str  # Such as "float32" or "string".
    shape: Optional[Tuple[int, ...]]  # None until it is initialized.


class Session:
    """A graph and its variables on a server. Calls block, and threads may share it.

    `address` is as for Server, or a Server, or several in a list or with commas between them. Of
    several, the session opens on the healthy one with the most room, and stays there.

    `graph` is a GraphDef, its bytes, the path of either in binary or text, or a tf.Graph. What is
    later added to a tf.Graph is sent when it is needed.

    Sessions of one user with the same `state_name` share their variables, which outlast them.
    `memory_fraction` caps the session at that share of the server's limit. With
    `ignore_bad_indices`, an index out of range gives zeros as on TensorFlow's GPU, not an error.
    """

    def __init__(
        self,
        address: Servers = None,
        graph: Any = b"",
        *,
        token: Optional[str] = None,
        ca: Optional[FilePath] = None,
        state_name: str = "",
        memory_fraction: float = 0.0,
        ignore_bad_indices: bool = False,
    ) -> None:
        self._lock = threading.Lock()  # Held while the graph grows.
        self._tf_graph = graph if is_tf_graph(graph) else None
        self._tf_version = graph.version if self._tf_graph else 0
        self._names: Set[str] = set()
        self._types: Dict[str, int] = {}
        request = (
            _wire.double(2, memory_fraction)
            + _wire.integer(3, bool(ignore_bad_indices))
            + _wire.text(4, state_name)
        )
        self.server, created = _open(servers_of(address, token, ca), request, state_name)
        self.name = str(created[2], "utf-8")  # What lists and memory reports call it.
        self._connection = self.server._connection
        self._handle = _wire.delimited(1, created[1])  # Every request starts with it.
        self._closer = weakref.finalize(self, _close, self._connection, self._handle, os.getpid())
        try:
            self._add(graph, set())
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<berth.Session {self.name} on {self.server.address}>"

    def close(self) -> None:
        """Cancels its steps and frees its memory. Garbage collection and exit do so too."""
        self._closer()

    def extend(self, graph: Any) -> None:
        """Adds all of the nodes and functions, or none."""
        with self._lock:
            self._add(graph, set())

    def run(self, fetches: Any, feeds: Feeds = None, *, timeout: Optional[float] = None) -> Any:
        """Runs one step, and returns `fetches` with values for tensors and None for operations.

        `fetches` may nest lists, tuples and dicts. As in TensorFlow, "loss:0" names a tensor and
        "train" an operation. Feeds are converted to their placeholder's type. The server stops the
        step after `timeout` seconds.
        """
        wanted = Fetches(fetches)
        if not wanted.tensors and not wanted.operations:
            return wanted.rebuild([])
        (step,) = self._run(wanted, feeds, 1, 1, timeout)
        return step.values

    def steps(
        self,
        fetches: Any,
        feeds: Feeds = None,
        *,
        count: int,
        every: int = 1,
        timeout: Optional[float] = None,
    ) -> Generator[Step, None, None]:
        """Runs a step `count` times with the same feeds, in one call that starts with the loop.

        Yields the first step, the last, and each whose number `every` divides. The server does not
        wait for the loop, so it may have run further steps when leaving the loop stops it.
        """
        if count < 1 or every < 1:
            raise ValueError(f"count and every must be at least 1, and are {count} and {every}")
        return self._run(Fetches(fetches), feeds, count, every, timeout)

    def check(
        self,
        fetches: Any,
        feeds: Feeds = None,
        *,
        assume_initialized: bool = False,
        include_program: bool = False,
    ) -> Check:
        """Compiles a step and runs nothing. A step that run() would refuse is no error here.

        A feed may be a TensorSpec. With `assume_initialized`, a variable that has no value yet is
        taken to have its declared shape.
        """
        parts: List[Buffer] = [self._begin_step(Fetches(fetches))]
        parts += [_wire.integer(5, assume_initialized), _wire.integer(6, include_program)]
        for name, tensor in self._encode(feeds, specs_allowed=True):
            if len(tensor.content) > _MAX_CHECKED_BYTES:
                tensor = tensor._replace(content=b"")
            parts += next(_tensors.chunks(2, name, tensor))
        return _records.decode(Check, self._connection.call("Check", b"".join(parts)))

    def variables(self) -> List[VariableInfo]:
        found = []
        for _, raw in _wire.fields(self._connection.call("ListVariables", self._begin())):
            info = dict(_wire.fields(raw))
            shape = _tensors.decode_shape(info.get(4, b"")) if info.get(3) else None
            found.append(VariableInfo(str(info[1], "utf-8"), _tensors.type_name(info[2]), shape))
        return found

    def read_variable(self, variable: Any) -> Any:
        """Takes a name as variables() gives it, or a tf.Variable."""
        request = self._begin() + _wire.text(2, _variable_name(variable))
        with contextlib.closing(self._connection.stream("ReadVariable", [request])) as replies:
            return _tensors.assemble(dict(_wire.fields(reply))[1] for reply in replies)

    def write_variable(self, variable: Any, value: Any) -> None:
        """Writes the whole value or nothing. This initializes the variable."""
        start, name = self._begin(), _variable_name(variable)
        ((_, tensor),) = self._encode({name: value})
        chunks = _tensors.chunks(2, name, tensor)
        self._connection.send("WriteVariable", (b"".join([start, *chunk]) for chunk in chunks))

    def memory(self) -> MemoryReport:
        """Of the whole server. Other users appear only as a total."""
        return self.server.memory()

    def _parse(self, text: bytes) -> bytes:
        size = _tensors.CHUNK_BYTES
        pieces = (text[at : at + size] for at in range(0, len(text), size))
        requests = (self._handle + _wire.delimited(2, piece) for piece in pieces)
        replies = self._connection.stream("ParseGraph", requests)
        return b"".join(dict(_wire.fields(reply))[1] for reply in replies)

    def _add(self, graph: Any, known: Set[str]) -> None:
        self._check_open()
        addition = Addition(graph, known, self._parse)
        requests = (self._handle + _wire.delimited(2, piece) for piece in addition.pieces())
        self._connection.send("ExtendSession", requests)
        self._types.update(addition.types)
        if self._tf_graph:
            self._names.update(addition.names)

    def _check_open(self) -> None:
        if not self._closer.alive:
            raise AbortedError(f"session {self.name} is closed")

    def _begin(self) -> bytes:
        """The start of a request, once the server has all of the graph."""
        self._check_open()
        if self._tf_graph and self._tf_graph.version != self._tf_version:
            with self._lock:
                version = self._tf_graph.version
                if version != self._tf_version:
                    self._add(self._tf_graph, self._names)
                    self._tf_version = version
        return self._handle

    def _begin_step(self, wanted: Fetches) -> bytes:
        """What a RunRequest and a CheckRequest have in common, apart from feeds."""
        names = [_wire.text(3, name) for name in wanted.tensors]
        names += [_wire.text(4, name) for name in wanted.operations]
        return b"".join([self._begin(), *names])

    def _encode(self, feeds: Feeds, specs_allowed: bool = False) -> List[Tuple[str, Tensor]]:
        if feeds is not None and not isinstance(feeds, Mapping):
            raise TypeError(f"feeds are a dict, and not {type(feeds).__name__}")
        encoded = []
        for name, dtype, value in flat_feeds(feeds or {}):
            if isinstance(value, TensorSpec) and not specs_allowed:
                raise TypeError(f'"{name}" needs a value: only check() takes a TensorSpec')
            dtype = dtype or self._types.get(name.partition(":")[0]) or self._tf_type(name)
            encoded.append((name, _tensors.encode(name, value, dtype)))
        return encoded

    def _tf_type(self, name: str) -> Optional[int]:
        if self._tf_graph:
            with contextlib.suppress(KeyError, ValueError):  # The server says it better.
                tensor = self._tf_graph.get_tensor_by_name(name if ":" in name else name + ":0")
                return int(tensor.dtype.as_datatype_enum)
        return None

    def _run(
        self, wanted: Fetches, feeds: Feeds, count: int, every: int, timeout: Optional[float]
    ) -> Generator[Step, None, None]:
        if timeout is not None and not 0 < timeout < 1e9:
            raise ValueError(f"timeout is {timeout}, and must be a positive number of seconds")
        start = self._begin_step(wanted) + _wire.integer(5, count) + _wire.integer(6, every)
        start += _wire.integer(7, math.ceil((timeout or 0) * 1000))
        return self._follow(_run_requests(start, self._encode(feeds)), wanted)

    def _follow(self, requests: Iterable[bytes], wanted: Fetches) -> Generator[Step, None, None]:
        """A method, so that the session lives as long as the iterator."""
        with contextlib.closing(self._connection.stream("Run", requests)) as replies:
            events, values = _events(replies), []
            for kind, raw in events:
                if kind == _FETCH:
                    rest = (chunk for _, chunk in events)
                    values.append(_tensors.assemble(itertools.chain([raw], rest)))
                elif kind == _WARNING:
                    warnings.warn(PerformanceWarning(_records.decode(Diagnosis, raw)), stacklevel=3)
                elif kind == _STEP:
                    report = dict(_wire.fields(raw))
                    seconds = report.get(2, 0) / 1e9, report.get(3, 0) / 1e9
                    yield Step(report[1], wanted.rebuild(values), *seconds)
                    values = []


def _open(servers: List[Server], request: bytes, state_name: str) -> Tuple[Server, Dict[int, Any]]:
    def create(server: Server) -> Tuple[Server, Dict[int, Any]]:
        reply = server._connection.call("CreateSession", request, PROMPTLY)
        return server, dict(_wire.fields(reply))

    ranked = best_first(servers, state_name)
    # A named state must not get a namesake on another server.
    *others, last = ranked[:1] if state_name else ranked
    for server in others:
        with contextlib.suppress(UnavailableError, ResourceExhaustedError):
            return create(server)
    return create(last)


def _close(connection: Connection, handle: bytes, owner: int) -> None:
    # A forked child leaves the session to its parent. One that cannot be closed has gone already,
    # or will expire.
    if os.getpid() == owner:
        with contextlib.suppress(Error):
            connection.call("CloseSession", handle, PROMPTLY)


def _variable_name(variable: Any) -> str:
    name = getattr(variable, "name", variable)
    if not isinstance(name, str):
        raise TypeError(f"a variable is a name or a tf.Variable, and not {type(variable).__name__}")
    return name[:-2] if name.endswith(":0") else name


def _run_requests(start: bytes, feeds: List[Tuple[str, Tensor]]) -> Iterator[bytes]:
    """Small feeds share a message."""
    parts: List[Buffer] = [start]
    size = 0
    for name, tensor in feeds:
        for head, content in _tensors.chunks(2, name, tensor):
            if size >= _tensors.CHUNK_BYTES:
                yield b"".join(parts)
                parts, size = [], 0
            parts += head, content
            size += len(head) + len(content)
    yield b"".join(parts)


def _events(replies: Iterable[bytes]) -> Iterator[Tuple[int, Any]]:
    for reply in replies:
        for kind, raw in _wire.fields(reply):
            if kind == _FAILURE:
                raise error_of(_records.decode(Failure, raw))
            yield kind, raw
