"""Sends TensorFlow 2's functions to the server, by watching every eager op. Needs 2.4 or later."""

import sys
from typing import TYPE_CHECKING, Any, Optional

from berth._remote.imports import AfterImport
from berth._remote.program import Program

if TYPE_CHECKING:
    from berth._remote.functions import Functions


class EagerOps:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._functions: Optional[Functions] = None

    def install(self) -> None:
        AfterImport("tensorflow.python.pywrap_tfe", self._patch).install()

    def _load(self) -> "Functions":
        from berth._remote.functions import Functions

        self._functions = Functions(self._program)
        return self._functions

    def _patch(self, module: Any) -> None:
        fast, general = module.TFE_Py_FastPathExecute, module.TFE_Py_Execute
        cancelable = module.TFE_Py_ExecuteCancelable

        # After the op's own name come its inputs, and then its attributes' names and values.
        def execute_fast(context: Any, op: Any, *rest: Any) -> Any:
            residents = (self._functions or self._load()).residents
            used = residents.before_op(op, rest)
            return residents.after_op(op, used, rest, fast(context, op, *rest))

        def execute(handle: Any, device: Any, op: Any, inputs: Any, attrs: Any, count: int) -> Any:
            functions = self._functions or self._load()
            name = op.decode() if isinstance(op, bytes) else op

            def run_locally(arguments: Any) -> Any:
                used = functions.residents.before_op(name, arguments)
                results = general(handle, device, op, arguments, attrs, count)
                return functions.residents.after_op(name, used, attrs or (), results)

            if sys.modules["tensorflow.python.eager.context"].context().has_function(name):
                return functions.call(name, inputs, run_locally)
            return run_locally(inputs)

        def execute_cancelable(handle: Any, device: Any, op: Any, inputs: Any, *rest: Any) -> Any:
            (self._functions or self._load()).residents.before_op(op, inputs)
            return cancelable(handle, device, op, inputs, *rest)

        module.TFE_Py_FastPathExecute, module.TFE_Py_Execute = execute_fast, execute
        module.TFE_Py_ExecuteCancelable = execute_cancelable
