"""A link to a loopback port that can be slow, counts its bytes, and can be cut."""

import contextlib
import math
import queue
import socket
import threading
import time
from typing import List, Optional, Tuple


class Proxy:
    """`delay` is in seconds, there and back together. `rate` is in bytes a second, each way."""

    def __init__(self, address: str, delay: float = 0, rate: float = math.inf) -> None:
        self._port, self._delay = int(address.rsplit(":", 1)[1]), delay
        self._rate = rate
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen(16)
        self._sockets: List[socket.socket] = []
        self.address = "127.0.0.1:%d" % self._listener.getsockname()[1]
        self.target = "grpc://" + self.address
        self.bytes = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self) -> None:
        """Breaks the connections that it has. New ones work."""
        while self._sockets:
            _end(self._sockets.pop())

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                try:
                    far = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for source, sink in (near, far), (far, near):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    flight: queue.Queue[Optional[Tuple[float, bytes]]] = queue.Queue()
                    threading.Thread(target=self._take, args=(source, flight), daemon=True).start()
                    threading.Thread(target=_give, args=(flight, sink), daemon=True).start()

    def _take(
        self, source: socket.socket, flight: "queue.Queue[Optional[Tuple[float, bytes]]]"
    ) -> None:
        sent = 0.0
        with contextlib.suppress(OSError):
            for data in iter(lambda: source.recv(1 << 20), b""):
                self.bytes += len(data)
                sent = max(sent, time.monotonic()) + len(data) / self._rate
                flight.put((sent + self._delay / 2, data))
        flight.put(None)


def _give(flight: "queue.Queue[Optional[Tuple[float, bytes]]]", sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        for due, data in iter(flight.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            sink.sendall(data)
    _end(sink)


def _end(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
