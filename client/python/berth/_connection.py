"""Calls of berth.v1.Berth on one server: bytes in, and bytes or a berth.Error out."""

import itertools
import os
from pathlib import Path
from typing import Any, Generator, Iterable, Iterator, Optional, Union

import grpc

from berth._address import Address, find_token
from berth._errors import Error, error_of
from berth._messages import Failure

FilePath = Union[str, "os.PathLike[str]"]

# Seconds, for calls that a working server answers at once.
PROMPTLY = 10.0

_SERVICE = "/berth.v1.Berth/"
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # A retry would keep a copy of all that is sent, and must never repeat a step.
    ("grpc.enable_retries", 0),
    # A web proxy in the environment is not meant for this.
    ("grpc.enable_http_proxy", 0),
    # A server that has come back is noticed at once by a new connection, and soon by an old one.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.http2.max_pings_without_data", 0),
    # Reads replies on the caller's thread.
    ("SingleThreadedUnaryStream", 1),
]
# These end a call to a host that has vanished. A plain port allows a ping every five minutes.
_PLAIN_OPTIONS = [*_OPTIONS, ("grpc.keepalive_time_ms", 360_000)]
_TLS_OPTIONS = [
    *_OPTIONS,
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
]


def _trusted_certificates(ca: Optional[FilePath]) -> Optional[bytes]:
    path = os.environ.get("BERTH_CA") if ca is None else ca
    if not path:
        return None
    certificates = Path(path).read_bytes()
    if b"-----BEGIN CERTIFICATE-----" not in certificates:
        raise ValueError(f"{path} has no certificate in PEM form")
    return certificates


class Connection:
    """Connects at the first call, and again after a break. Threads may share it."""

    def __init__(self, address: Address, token: Optional[str], ca: Optional[FilePath]) -> None:
        self.address = address
        token = find_token(token)
        if token:
            address.check_safe_for_token()
        self._metadata = (("authorization", "Bearer " + token),) if token else ()
        target = f"dns:///{address.host}:{address.port}"
        if address.tls:
            credentials = grpc.ssl_channel_credentials(_trusted_certificates(ca))
            self._channel = grpc.secure_channel(target, credentials, _TLS_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(target, _PLAIN_OPTIONS)

    def call(self, method: str, request: bytes = b"", timeout: Optional[float] = None) -> bytes:
        invoke = self._channel.unary_unary(_SERVICE + method)
        try:
            reply: bytes = invoke(request, timeout=timeout, metadata=self._metadata)
        except grpc.RpcError as error:
            raise self._error_of(error) from None
        return reply

    def stream(self, method: str, requests: Iterable[bytes]) -> Generator[bytes, None, None]:
        """Makes any kind of call. Closing the generator cancels it."""
        rest = iter(requests)
        first = list(itertools.islice(rest, 2))
        # All kinds look alike on the wire, and grpcio starts two threads to send a stream.
        if len(first) == 1:
            call = self._channel.unary_stream(_SERVICE + method)(first[0], metadata=self._metadata)
        else:
            invoke = self._channel.stream_stream(_SERVICE + method)
            call = invoke(itertools.chain(first, rest), metadata=self._metadata)
        yield from self._replies(call)

    def converse(self, path: str, requests: Iterator[bytes]) -> Generator[bytes, None, None]:
        """The same for any service's call whose later requests depend on its replies."""
        return self._replies(self._channel.stream_stream(path)(requests, metadata=self._metadata))

    def _replies(self, call: Any) -> Generator[bytes, None, None]:
        try:
            yield from call
        except grpc.RpcError as error:
            raise self._error_of(error) from None
        finally:
            call.cancel()

    def send(self, method: str, requests: Iterable[bytes]) -> None:
        for _ in self.stream(method, requests):
            pass

    def _error_of(self, error: Any) -> Error:
        code, message = error.code(), error.details() or ""
        if code == grpc.StatusCode.UNAVAILABLE:
            message = f"no Berth server answers at {self.address}. {self._hint(message)}({message})"
        elif code == grpc.StatusCode.DEADLINE_EXCEEDED:  # Only prompt calls have a deadline.
            code = grpc.StatusCode.UNAVAILABLE
            message = f"no Berth server answers at {self.address} within {PROMPTLY:.0f} seconds"
        elif code == grpc.StatusCode.UNAUTHENTICATED and not self._metadata:
            message += f" (no token was given for {self.address}: pass token= or set BERTH_TOKEN)"
        return error_of(Failure(code.value[0], message, [], None))

    def _hint(self, details: str) -> str:
        details = details.lower()
        if "refused" in details:
            return "`berth serve` starts one. "
        if "wrong_version_number" in details or "wrong version number" in details:
            return "If it has no certificate, its address starts with grpc://. "
        if self.address.tls and ("handshake" in details or "verif" in details):
            return "Its certificate must name this host, and be signed by ca= or BERTH_CA. "
        if not self.address.tls and "failed to connect" in details:
            return "If it has a certificate, its address starts with grpcs://. "
        return ""
