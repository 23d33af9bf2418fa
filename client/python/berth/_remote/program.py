"""The script as a server's client: its sessions, and the link that serves them."""

import contextlib
import functools
import importlib
import importlib.util
import os
import threading
import weakref
from typing import TYPE_CHECKING, Any, Callable, Dict, Optional

from berth._address import Address
from berth._remote.imports import AfterImport
from berth._remote.messages import Request
from berth._remote.notices import say_once
from berth._remote.offer import Offer

if TYPE_CHECKING:
    from berth._remote.link import Link

_CLOSE_SECONDS = 5


class Program:
    """Gives TensorFlow's sessions a default target. Without grpcio they have no link."""

    def __init__(self, address: Address, token: str, offer: Offer) -> None:
        self.address = address
        self.metadata = [("authorization", "Bearer " + token)] if token else []
        self.saw_tensorflow = False
        self.has_used_server = False
        # For tokens that are berth.exec's own, and for what must surround any other callback.
        self.handlers: Dict[bytes, Callable[[Request], bytes]] = {}
        self.after_callback: Callable[[], None] = lambda: None

        self._token, self._offer = token, offer
        self._sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self._owner = os.getpid()
        self._link: Optional[Link] = None
        self._link_owner = 0
        self._lock = threading.RLock()
        # With the server gone a close waits for ever, so a thread does it. None can start at exit.
        self._exiting = threading.Event()
        self._closer = threading.Thread(target=self._close_at_exit, daemon=True)

    def install(self) -> None:
        # Its BaseSession is beneath every session, from TensorFlow 1.0 to 2.x.
        AfterImport("tensorflow.python.client.session", self._patch).install()

    def can_link(self) -> bool:
        """In a fork, the link and the functions that it calls would be the parent's."""
        has_grpc = importlib.util.find_spec("grpc") is not None
        return has_grpc and self._link_owner in (0, os.getpid())

    def add_session(self, session: Any) -> None:
        """It has close(), and `_closed` says whether that has been called."""
        with self._lock:
            self._sessions.add(session)
        self.has_used_server = True

    def configure(self, config: Any) -> Any:
        """A copy of the ConfigProto, or of none, with what the server needs to know."""
        copy = importlib.import_module("tensorflow.core.protobuf.config_pb2").ConfigProto()
        if config is not None:
            copy.CopyFrom(config)
        if self._token:
            copy.device_count["berth.token=" + self._token] = 1
        if self.can_link():
            copy.device_count["berth.link=" + self._open_link().name] = 1
        else:
            cause = "a forked process has none" if self._link else "that needs grpcio"
            say_once(f"the server has no link to this script's files and functions: {cause}")
        return copy

    def close(self) -> None:
        """Old TensorFlow leaves sessions open at exit, and their memory taken."""
        if os.getpid() == self._owner and self._closer.is_alive():
            self._exiting.set()
            self._closer.join(_CLOSE_SECONDS)
        if self._link and os.getpid() == self._link_owner:
            self._link.close()

    def _close_at_exit(self) -> None:
        self._exiting.wait()
        for session in list(self._sessions):
            with contextlib.suppress(Exception):
                session.close()

    def _has_session(self) -> bool:
        with self._lock:
            return any(not session._closed for session in self._sessions)

    def _open_link(self) -> "Link":
        with self._lock:
            if self._link:
                return self._link
            # Its handlers would complain of every subprocess that the script starts.
            os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
            from berth._remote.callbacks import Callbacks
            from berth._remote.link import Link

            self._callbacks = Callbacks(self._open_local_session)
            self._link_owner = os.getpid()
            self._link = Link(
                self.address, self.metadata, self._offer, self._has_session, self._run_callback
            )
            if not self._offer.offers_nothing:
                say_once(
                    "while this script has a session, the server may read and write your files in "
                    f"{', '.join(self._offer.directories())}, but no hidden ones. "
                    "--share DIR offers more, and --no-files none."
                )
            return self._link

    def _run_callback(self, request: Request) -> bytes:
        try:
            return self.handlers.get(bytes(request.data), self._callbacks.run)(request)
        finally:
            self.after_callback()

    def _open_local_session(self, graph: Any, config: Any) -> Any:
        session = self._session_class.__new__(self._session_class)
        self._initialize_locally(session, "", graph, config)
        return session

    def _patch(self, module: Any) -> None:
        if not self.saw_tensorflow:
            self._closer.start()
        self.saw_tensorflow = True
        self._session_class = module.BaseSession
        self._initialize_locally = original = module.BaseSession.__init__
        do_call = module.BaseSession._do_call

        @functools.wraps(original)
        def initialize(
            session: Any, target: Any = "", graph: Any = None, config: Any = None
        ) -> None:
            if target:
                original(session, target, graph, config)
                return
            original(session, str(self.address), graph, self.configure(config))
            self.add_session(session)

        # A MonitoredSession would go back to its last checkpoint without a word.
        @functools.wraps(do_call)
        def call_and_report_loss(session: Any, *arguments: Any) -> Any:
            try:
                return do_call(session, *arguments)
            except module.errors.AbortedError as error:
                if session in self._sessions:
                    say_once(error.message)
                raise

        module.BaseSession.__init__ = initialize
        module.BaseSession._do_call = call_and_report_loss
