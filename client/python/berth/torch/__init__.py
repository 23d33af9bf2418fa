"""PyTorch's device "berth", whose tensors live on a server.

    import berth.torch
    model.to("berth")

The server is BERTH_SERVER, or else 127.0.0.1:2222. It is first called when a tensor is sent.
"""

from typing import Dict, Optional

from berth._connection import FilePath
from berth.torch import _above_autograd, _autocast, _dispatch, _patches, _private
from berth.torch._device_module import DeviceModule
from berth.torch._recorder import recorder

__all__ = ["FallbackWarning", "connect", "stats", "synchronize"]

FallbackWarning = _dispatch.FallbackWarning


def connect(
    address: Optional[str] = None, token: Optional[str] = None, ca: Optional[FilePath] = None
) -> None:
    """Chooses the server, before the first tensor. None means BERTH_SERVER, _TOKEN and _CA."""
    recorder.stream.configure(address, token, ca)


def synchronize() -> None:
    """Waits until the server has run all that was recorded, and raises what went wrong."""
    recorder.synchronize()


def stats() -> Dict[str, int]:
    """Totals of this process: round_trips, compilations, bytes_sent and fallbacks."""
    return {
        "round_trips": recorder.stream.round_trips,
        "compilations": recorder.compilations,
        "bytes_sent": recorder.stream.bytes_sent,
        "fallbacks": recorder.fallbacks,
    }


_private.create_device(DeviceModule())
_dispatch.register()
_above_autograd.register()
_autocast.register()
_patches.install()
