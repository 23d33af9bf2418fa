"""Keeps variables and tables on the server in step with their copies in the script."""

import collections
import contextlib
import threading
import weakref
from typing import Any, Callable, Deque, Dict, Iterator, List, Optional, Sequence

from tensorflow.core.framework import graph_pb2
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework import constant_op, dtypes, ops
from tensorflow.python.ops import resource_variable_ops

from berth._remote import tensors
from berth._remote.resources import MAKERS, READERS, Resident, Resource

_UPLOAD_BYTES = 64 << 20  # A request ends with the value that takes it past this.
_MOST_FETCHED_BYTES = 64 << 20  # Of those that are fetched before they are asked for.


def to_eager(encoded: Any) -> Any:
    dtype = dtypes.as_dtype(tensors.dtype_of(encoded))
    return constant_op.convert_to_eager_tensor(tensors.decode(encoded), context.context(), dtype)


def encoded(tensor: Any) -> bytes:
    return tensors.encode(tensor._numpy(), tensor.dtype.as_datatype_enum)


class Residents:
    """A value crosses the wire only when the other side needs it. Thread-safe.

    At most one of the two copies is stale. Every eager op passes through before_op, which fetches
    what it is about to use; every function on the server is surrounded by in_use.
    """

    def __init__(self, session: Callable[[], Any]) -> None:
        self._session = session
        self._by_handle: Dict[int, Resource] = {}
        self._sizes: Dict[Resident, int] = {}  # Of those on the server, oldest first.
        self._dropped: Deque[Resident] = collections.deque()
        self._running: List[Sequence[Resident]] = []
        self._fetches = 0  # Since a function last ran.
        self._lock = threading.RLock()
        self._own_ops = threading.local()

    def find(self, handle: Any) -> Optional[Resource]:
        return self._by_handle.get(id(handle))

    def before_op(self, op: str, inputs: Sequence[Any]) -> List[Resident]:
        """Gives those whose handles the op is given. A variable itself stands for its value."""
        given: List[Resident] = []
        for value in inputs:
            for item in value if type(value) in (list, tuple) else (value,):
                is_value = isinstance(item, resource_variable_ops.BaseResourceVariable)
                found = self._by_handle.get(id(item._handle if is_value else item))
                if isinstance(found, Resident) and not getattr(self._own_ops, "are_running", False):
                    self._touch(found, "ReadVariableOp" if is_value else op)
                    given += [] if is_value else [found]
        return given

    def after_op(self, op: str, given: List[Resident], attributes: Any, results: Any) -> Any:
        """`attributes` has names and values by turns, perhaps after other things."""
        outputs = results if isinstance(results, list) else [results]
        if op in MAKERS:
            pairs = zip(attributes, attributes[1:])
            named = {name: value for name, value in reversed(list(pairs)) if isinstance(name, str)}
            self._add(outputs[0], MAKERS[op](outputs[0], named))
        elif given and op not in READERS and any(map(_is_object, outputs)):
            for resident in given:
                resident.has_escaped = True
        return results

    def are_initialized(self, residents: Sequence[Resident]) -> bool:
        with self._lock, self._unwatched():
            return all(each.is_declared or each.is_initialized() for each in residents)

    def declare(self, residents: Sequence[Resident], graph: Any) -> None:
        """Adds `graph` to the session, with the nodes of those that it does not have yet."""
        with self._lock:
            new = [each for each in dict.fromkeys(residents) if not each.is_declared]
            whole = graph_pb2.GraphDef(node=[node for each in new for node in each.nodes()])
            whole.MergeFrom(graph)
            self._session().extend(whole)
            for resident in new:
                resident.is_declared = True

    @contextlib.contextmanager
    def in_use(self, used: Sequence[Resident], written: Sequence[Resident]) -> Iterator[None]:
        """Surrounds a function that runs on the server."""
        with self._lock:
            self._free_dropped()
            self._send([each for each in used if each.is_stale_there or _may_change_unseen(each)])
            self._running.append(used)
            for resident in written:
                resident.writers += 1
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(used)
                self._fetches = 0
                for resident in written:
                    resident.writers -= 1
                    resident.is_stale_here = not resident.is_stale_there
        self.fetch([each for each in written if each.has_escaped])

    def send_changes(self) -> None:
        """After a Python callback, which may have changed what its function is using."""
        with self._lock:
            self._send([each for used in self._running for each in used if each.is_stale_there])

    def fetch(self, residents: Sequence[Resident]) -> None:
        with self._lock:
            for resident in residents:
                if resident.is_stale_here:
                    self._fetch_with_neighbours(resident)

    def _touch(self, resident: Resident, op: str) -> None:
        with self._lock:
            is_outdated = resident.is_stale_here or (
                resident.writers and not resident.is_stale_there
            )
            if op in ("AssignVariableOp", "DestroyResourceOp"):
                resident.is_stale_here = False
            elif is_outdated:
                self._fetch_with_neighbours(resident)
            resident.is_stale_there |= op not in READERS

    def _fetch_with_neighbours(self, wanted: Resident) -> None:
        """A script that reads one after another, as to save them, gets ever more at a time."""
        chosen, size = [wanted], 0
        for resident, resident_size in self._sizes.items() if self._fetches > 1 else ():
            if len(chosen) >= 2**self._fetches or size + resident_size > _MOST_FETCHED_BYTES:
                break
            if resident.is_stale_here and resident.number > wanted.number:
                chosen.append(resident)
                size += resident_size
        self._fetches += 1
        handles = [each.handle() for each in chosen]  # So that they stay alive.
        names = [f"{each.name}/read:{i}" for each in chosen for i in range(len(each.types))]
        values = iter(self._session().run({}, names))
        with self._unwatched():
            for resident, handle in zip(chosen, handles):
                own = [to_eager(next(values)) for _ in resident.types]
                if handle is not None:
                    resident.write(own)
                resident.is_stale_here = False

    def _send(self, residents: Sequence[Resident]) -> None:
        waiting = list(dict.fromkeys(residents))
        while waiting:
            feeds: Dict[str, bytes] = {}
            sent, size = [], 0
            while waiting and size < _UPLOAD_BYTES:
                resident = waiting.pop()
                with self._unwatched():
                    values = list(map(encoded, resident.read()))
                feeds.update((f"{resident.name}/{i}", value) for i, value in enumerate(values))
                self._sizes[resident] = sum(map(len, values))
                size += self._sizes[resident]
                sent.append(resident)
            self._session().run(feeds, [], [each.name + "/write" for each in sent])
            for resident in sent:
                resident.is_stale_there = False
        if residents:
            self._sizes = dict(sorted(self._sizes.items(), key=lambda item: item[0].number))

    def _add(self, handle: Any, resource: Resource) -> None:
        self._by_handle[id(handle)] = resource
        weakref.finalize(handle, self._drop, id(handle)).atexit = False  # type: ignore[misc]

    def _drop(self, key: int) -> None:
        """The garbage collector calls it, on any thread and under any lock."""
        resource = self._by_handle.pop(key)
        if isinstance(resource, Resident) and resource.is_declared:
            self._dropped.append(resource)

    def _free_dropped(self) -> None:
        gone = [self._dropped.popleft() for _ in range(len(self._dropped))]
        sent = [each for each in gone if self._sizes.pop(each, None) is not None]
        if sent:
            self._session().run({}, [], [each.name + "/free" for each in sent])

    @contextlib.contextmanager
    def _unwatched(self) -> Iterator[None]:
        """For its own eager ops, which no gradient tape is to see either."""
        was_stopped = pywrap_tfe.TFE_Py_TapeSetIsStopped()
        pywrap_tfe.TFE_Py_TapeSetStopOnThread()
        self._own_ops.are_running = True
        try:
            with context.eager_mode():
                yield
        finally:
            self._own_ops.are_running = False
            if not was_stopped:
                pywrap_tfe.TFE_Py_TapeSetRestartOnThread()


def _may_change_unseen(resident: Resident) -> bool:
    return resident.has_escaped and resident.can_change and not resident.is_stale_here


def _is_object(value: Any) -> bool:
    return isinstance(value, ops.EagerTensor) and value.dtype in (dtypes.resource, dtypes.variant)
