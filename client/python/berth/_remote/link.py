"""The calls down which servers ask for the script's files and code."""

import concurrent.futures
import contextlib
import os
import queue
import sys
import threading
from typing import Any, Callable, List, Optional, Sequence, Tuple

import grpc

from berth._address import Address
from berth._remote import messages
from berth._remote.files import FileServer
from berth._remote.messages import Kind, Refusal, Request
from berth._remote.notices import say
from berth._remote.offer import Offer

Metadata = Sequence[Tuple[str, str]]

_SERVER_HEADER = "berth-server"
_PAUSE_SECONDS = 0.1
_MOST_CALLBACKS = 256  # At a time, which is as many steps as a user may run.
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


def open_channel(address: Address) -> grpc.Channel:
    return grpc.insecure_channel(f"dns:///{address.host}:{address.port}", _OPTIONS)


class Link:
    """Keeps a call open to the server, or to each that `berth connect` stands for.

    It serves only while `has_session()`. `run_callback` answers a CALL, on a thread of its own,
    since the script's function may run further steps.
    """

    def __init__(
        self,
        address: Address,
        metadata: Metadata,
        offer: Offer,
        has_session: Callable[[], bool],
        run_callback: Callable[[Request], bytes],
    ) -> None:
        self.name = os.urandom(16).hex()
        self._channel, self._metadata = open_channel(address), metadata
        self._offer, self._has_session, self._run_callback = offer, has_session, run_callback
        self._callbacks = concurrent.futures.ThreadPoolExecutor(_MOST_CALLBACKS)
        self._closed = threading.Event()
        self._threads: List[threading.Thread] = []
        self._start(0)

    def close(self) -> None:
        self._closed.set()
        self._channel.close()
        for thread in self._threads:
            thread.join(1)  # It removes the files that were not finished.

    def _start(self, server: int) -> None:
        self._threads.append(threading.Thread(target=self._keep_up, args=[server], daemon=True))
        self._threads[-1].start()

    def _keep_up(self, server: int) -> None:
        is_reported = False
        while not self._closed.is_set():
            replies: queue.Queue[Optional[bytes]] = queue.Queue()
            replies.put(messages.hello(self.name))
            try:
                self._attend(server, replies)
            except (grpc.RpcError, ValueError):  # The second, once the channel is closed.
                if not self._closed.is_set() and self._has_session() and not is_reported:
                    is_reported = True
                    say("the link to a server is down, and is tried until it is back")
            finally:
                replies.put(None)
            self._closed.wait(_PAUSE_SECONDS)

    def _attend(self, server: int, replies: "queue.Queue[Optional[bytes]]") -> None:
        call = self._channel.stream_stream("/berth.v1.Link/Attend")(
            iter(replies.get, None),
            metadata=[*self._metadata, (_SERVER_HEADER, str(server))],
            wait_for_ready=True,
        )
        count = int(dict(call.initial_metadata() or ()).get(_SERVER_HEADER, 1))
        while server == 0 and len(self._threads) < min(count, 256):
            self._start(len(self._threads))

        def answer(serve: Callable[[Request], bytes], request: Request) -> None:
            try:
                parts = serve(request)
            except Refusal as refusal:
                parts = messages.error(refusal)
            except Exception as error:  # Or the step would wait for ever.
                parts = messages.error(Refusal(messages.UNKNOWN, f"in berth.exec: {error!r}"))
            replies.put(messages.reply(request, parts))

        with contextlib.closing(FileServer(self._offer, self._check)) as files:
            for request in map(Request, call):
                if request.kind == Kind.CALL:
                    self._callbacks.submit(answer, self._call, request)
                else:
                    answer(self._print if request.kind >= Kind.PRINT else files.answer, request)

    def _check(self) -> None:
        if not self._has_session():
            raise Refusal(messages.PERMISSION_DENIED, "the program has no session")

    def _call(self, request: Request) -> bytes:
        self._check()
        return self._run_callback(request)

    def _print(self, request: Request) -> bytes:
        self._check()
        stream: Any = sys.stdout if request.kind == Kind.PRINT else sys.stderr
        text = str(request.data, "utf-8", "backslashreplace")
        # A server may not steer the terminal.
        stream.write(text.replace("\x1b", "\\x1b").replace("\x9b", "\\x9b"))
        stream.flush()
        return b""
