"""Runs traced functions on the server, or says why one runs locally."""

import re
import threading
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple, Union

import numpy as np
from tensorflow.core.framework import graph_pb2, types_pb2, versions_pb2
from tensorflow.python.eager import context
from tensorflow.python.framework import errors_impl, versions
from tensorflow.python.ops import gen_dataset_ops

from berth._remote import messages, tensors
from berth._remote.call_graph import NEXT_ELEMENT, CallGraph
from berth._remote.library import Library
from berth._remote.messages import Refusal, Request
from berth._remote.notices import say_once
from berth._remote.program import Program
from berth._remote.residents import Residents, encoded, to_eager
from berth._remote.resources import Iterator, Resident, Resource

Resources = Sequence[Optional[Resource]]

_OBJECTS = {types_pb2.DT_RESOURCE, types_pb2.DT_VARIANT}
_MOST_BYTES = (2 << 30) - (128 << 20)  # What one message holds, beside an upload's smaller values.


class _Call(NamedTuple):
    """A function with particular variables and tables."""

    scope: str
    fetches: List[str]
    target: str
    result_count: int
    optionals: Dict[int, List[int]]
    used: List[Resident]
    written: List[Resident]


class _RunsLocally(Exception):
    """Its text is the reason, or empty if that is not worth a word."""


class Functions:
    def __init__(self, program: Program) -> None:
        self.residents = Residents(self._open_session)
        self._program = program
        self._session: Any = None
        self._calls: Dict[Tuple[Any, ...], Union[_Call, str]] = {}
        self._proven: Set[str] = set()  # The scopes of the calls that have run.
        self._sent_functions: Set[str] = set()
        self._lent: Dict[int, Tuple[Iterator, List[Any]]] = {}  # With the elements that each gave.
        self._lock = threading.RLock()
        program.handlers[NEXT_ELEMENT] = self._next_element
        program.after_callback = self.residents.send_changes

    def call(self, name: str, inputs: Sequence[Any], run_locally: Callable[[Any], Any]) -> Any:
        resources = [self.residents.find(each) for each in inputs]
        key = name, *[_identity(each) for each in resources]
        try:
            call = self._find_call(key, name, resources)
            if call.scope not in self._proven:
                self.residents.fetch(call.written)  # So that a refusal midway loses nothing.
            inputs = list(inputs)
            try:
                return self._run(call, inputs, resources)
            except _RunsLocally as reason:
                self._calls[key] = str(reason)
                raise
        except _RunsLocally as reason:
            if str(reason):
                title = re.sub(r"^__(inference|forward)_(__backward_)?|(_\d+)+$", "", name)
                say_once(f"the function {title} runs locally, because {reason}")
        return run_locally(inputs)

    def _find_call(self, key: Tuple[Any, ...], name: str, resources: Resources) -> _Call:
        if not self._program.can_link():
            raise _RunsLocally("this process has no link to the server")
        with self._lock:
            if key not in self._calls:
                residents = [each for each in resources if isinstance(each, Resident)]
                if not self.residents.are_initialized(residents):
                    raise _RunsLocally("")  # It is their initializer.
                try:
                    self._calls[key] = self._prepare(name, resources, residents)
                except _RunsLocally as reason:
                    self._calls[key] = str(reason)
            call = self._calls[key]
        if isinstance(call, str):
            raise _RunsLocally(call)
        return call

    def _prepare(self, name: str, resources: Resources, used: List[Resident]) -> _Call:
        if name.startswith(("__forward_", "__inference___backward_", "__backward_")):
            raise _RunsLocally("its GradientTape is outside. Put the whole step in a tf.function")
        library = Library(name, context.context().get_function_def)
        signature = library.definitions[name].signature
        _check_arguments(signature, resources)
        optionals = _find_optionals(library, signature)
        if any("shared_name" in node.attr for node in library.nodes()):
            raise _RunsLocally("it finds a variable, table or queue by its name")
        written = [
            each
            for i, each in enumerate(resources)
            if isinstance(each, Resident) and library.may_write(name, i)
        ]
        if not all(each.can_change for each in written):
            raise _RunsLocally("it may initialize a table")
        if any(_bytes_of(each) > _MOST_BYTES for each in used):
            raise _RunsLocally(f"one of its variables has more than {_MOST_BYTES} bytes")
        scope = f"call{len(self._calls)}"
        built = CallGraph(scope, signature, resources, optionals)
        built.graph.versions.producer = versions.GRAPH_DEF_VERSION
        new = set(library.definitions) - self._sent_functions
        built.graph.library.function.extend(library.definitions[each] for each in new)
        self.residents.declare(used, built.graph)
        self._sent_functions |= new
        count = len(signature.output_arg)
        return _Call(scope, built.fetches, built.call, count, optionals, used, written)

    def _run(self, call: _Call, inputs: List[Any], resources: Resources) -> List[Any]:
        """If it raises _RunsLocally, `inputs` are fit for a local call in its place."""
        is_trial = call.scope not in self._proven
        feeds, lent = {}, {}
        for i, resource in enumerate(resources):
            if isinstance(resource, Iterator):
                feeds[f"{call.scope}/{i}"] = tensors.encode(resource.number, types_pb2.DT_INT64)
                lent[i] = self._lent[resource.number] = resource, []
            elif resource is None:
                feeds[f"{call.scope}/{i}"] = encoded(inputs[i])
        try:
            with self.residents.in_use(call.used, call.written):
                fetched = iter(self._session.run(feeds, call.fetches, [call.target]))
        except errors_impl.UnimplementedError as error:
            if not is_trial:
                raise
            for resident in call.written:
                resident.is_stale_here, resident.is_stale_there = False, True
            for i, (iterator, given) in lent.items():
                inputs[i] = _put_back(given, iterator) if given else inputs[i]
            raise _RunsLocally(
                "the server refuses it: " + " ".join(error.message.split())
            ) from None
        finally:
            for _, given in lent.values():
                given.clear()
        self._proven.add(call.scope)
        return [_result(fetched, call.optionals.get(i)) for i in range(call.result_count)]

    def _next_element(self, request: Request) -> bytes:
        iterator, given = self._lent[int(tensors.decode(request.tensors[0]))]
        try:
            given[:] = [*given, _next_of(iterator)]
        except errors_impl.OpError as error:
            raise Refusal(error.error_code, error.message) from None
        return messages.tensors(list(map(encoded, given[-1])))

    def _open_session(self) -> Any:
        if self._session is None:
            from berth._remote.master import MasterSession

            version = versions_pb2.VersionDef(producer=versions.GRAPH_DEF_VERSION)
            self._session = MasterSession(self._program, graph_pb2.GraphDef(versions=version))
        return self._session


def _identity(resource: Optional[Resource]) -> Any:
    """All iterators of the same types share a call."""
    return resource.types if isinstance(resource, Iterator) else resource


def _check_arguments(signature: Any, resources: Resources) -> None:
    for argument, resource in zip(signature.input_arg, resources):
        if argument.type in _OBJECTS and resource is None:
            raise _RunsLocally(
                "it takes a dataset, a summary writer or another object of the script"
            )
        if isinstance(resource, Iterator) and _OBJECTS.intersection(resource.types):
            raise _RunsLocally("its iterator gives sparse or ragged tensors, or datasets")


def _find_optionals(library: Library, signature: Any) -> Dict[int, List[int]]:
    optionals = {}
    for i, result in enumerate(signature.output_arg):
        if result.type in _OBJECTS:
            types = library.contents_of_optional(signature.name, i)
            if types is None or _OBJECTS.intersection(types):
                raise _RunsLocally("it returns a dataset, a list or a handle")
            optionals[i] = types
    return optionals


def _bytes_of(resident: Resident) -> int:
    if resident.is_declared:
        return 0
    return sum(int(np.prod(each.shape)) * each.dtype.size for each in resident.read())


def _result(fetched: Any, optional: Optional[List[int]]) -> Any:
    first = to_eager(next(fetched))
    if optional is None:
        return first
    from tensorflow.python.data.ops.optional_ops import Optional as TfOptional

    contents = [to_eager(next(fetched)) for _ in optional]
    return (
        TfOptional.from_value(tuple(contents)) if first else TfOptional.empty(None)
    )._variant_tensor


def _next_of(iterator: Iterator) -> List[Any]:
    with context.eager_mode():
        shapes = [None] * len(iterator.types)
        return list(gen_dataset_ops.iterator_get_next(iterator.handle(), iterator.types, shapes))


def _put_back(elements: List[Any], iterator: Iterator) -> Any:
    """The handle of an iterator that gives `elements`, and then goes on with `iterator`."""
    import tensorflow as tf

    waiting = list(elements)

    def generate() -> Any:
        yield from map(tuple, waiting)
        try:
            while True:
                yield tuple(_next_of(iterator))
        except errors_impl.OutOfRangeError:
            return

    dataset = tf.data.Dataset.from_generator(generate, tuple(each.dtype for each in waiting[0]))
    options = tf.data.Options()
    options.autotune.enabled = False  # It would take elements ahead of their use.
    owner = iter(dataset.with_options(options))
    handle = owner._iterator_resource
    handle.owner = owner, dataset  # The generator lives only as long as they do.
    return handle
