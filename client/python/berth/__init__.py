"""The Python client of a Berth server. It needs no TensorFlow, and works beside any.

with berth.Session("127.0.0.1:2222", "model.pb") as session:
    session.run("init")
    loss, _ = session.run(["loss:0", "train"], {"x:0": batch})
"""

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any, List

__version__ = "0.1.0"

if TYPE_CHECKING:
    from berth._public import *  # noqa: F403


class _Package(types.ModuleType):
    """Loads the client at first use, so that berth.exec imports neither grpcio nor NumPy.

    It is a class because Python 3.6 ignores a module's own __getattr__.
    """

    def __getattr__(self, name: str) -> Any:
        # `from berth import exec` asks here first. The client's names are capitalized.
        if name[:1].isupper() or name == "__all__":
            public = _load_client()
            if hasattr(public, name):
                return getattr(public, name)
        raise AttributeError(f"module 'berth' has no attribute {name!r}")

    def __dir__(self) -> List[str]:
        return [*vars(self), *_load_client().__all__]


def _load_client() -> types.ModuleType:
    try:
        return importlib.import_module("berth._public")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"Berth's client needs {error.name}: install the package with its extra, [session]. "
            "Only `python -m berth.exec` works without it.",
            name=error.name,
        ) from error


sys.modules[__name__].__class__ = _Package
