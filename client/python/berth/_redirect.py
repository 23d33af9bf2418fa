"""Gives TensorFlow's sessions a default target. Needs only the standard library."""

import contextlib
import functools
import importlib.util
import os
import sys
import threading
import weakref
from importlib.machinery import ModuleSpec
from typing import Any, Optional

# Its BaseSession is beneath every session, from TensorFlow 1.0 to 2.x.
_MODULE = "tensorflow.python.client.session"
_CLOSE_SECONDS = 5


class Redirect:
    """An import hook, so that a script can still set its environment before TensorFlow loads."""

    def __init__(self, target: str, token: str) -> None:
        self.saw_tensorflow = False
        self.session_count = 0
        self._target, self._token = target, token
        self._sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self._owner = os.getpid()
        self._searching = False
        # With the server gone a close waits for ever, so a thread does it. None can start at exit.
        self._exiting = threading.Event()
        self._closer = threading.Thread(target=self._close_at_exit, daemon=True)

    def install(self) -> None:
        if _MODULE in sys.modules:
            self._patch(sys.modules[_MODULE])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Optional[ModuleSpec]:
        # TensorFlow 1.15 and 2.0 load the module a second time, under tensorflow_core.
        if name.replace("tensorflow_core.", "tensorflow.") != _MODULE or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    self._patch(module)

            loader.exec_module = execute_and_patch
        return spec

    def close_sessions(self) -> None:
        """Old TensorFlow leaves them open at exit, and their memory taken until they expire."""
        if os.getpid() == self._owner and self._closer.is_alive():
            self._exiting.set()
            self._closer.join(_CLOSE_SECONDS)

    def _close_at_exit(self) -> None:
        self._exiting.wait()
        for session in list(self._sessions):
            with contextlib.suppress(Exception):
                session.close()

    def _patch(self, module: Any) -> None:
        if not self.saw_tensorflow:
            self._closer.start()
        self.saw_tensorflow = True
        original = module.BaseSession.__init__

        @functools.wraps(original)
        def initialize(
            session: Any, target: Any = "", graph: Any = None, config: Any = None
        ) -> None:
            if target:
                original(session, target, graph, config)
                return
            original(session, self._target, graph, self._with_token(config))
            self._sessions.add(session)
            self.session_count += 1

        module.BaseSession.__init__ = initialize

    def _with_token(self, config: Any) -> Any:
        if not self._token:
            return config
        copy = importlib.import_module("tensorflow.core.protobuf.config_pb2").ConfigProto()
        if config is not None:
            copy.CopyFrom(config)
        copy.device_count["berth.token=" + self._token] = 1
        return copy
