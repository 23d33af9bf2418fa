"""Patches modules as they load, so that a script can still set its environment beforehand."""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any, Callable, Optional


class AfterImport:
    def __init__(self, name: str, patch: Callable[[Any], object]) -> None:
        self._name, self._patch = name, patch
        self._searching = False

    def install(self) -> None:
        if self._name in sys.modules:
            self._patch(sys.modules[self._name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Optional[ModuleSpec]:
        # TensorFlow 1.15 and 2.0 load its modules a second time, under tensorflow_core.
        if name.replace("tensorflow_core.", "tensorflow.") != self._name or self._searching:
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
