"""One server, and the choice among several."""

import queue
import threading
import time
from typing import Generator, List, Optional, Sequence, Tuple, Union

from berth import _records, _wire
from berth._address import parse_addresses
from berth._connection import PROMPTLY, Connection, FilePath
from berth._errors import Error, UnauthenticatedError, UnavailableError
from berth._memory_report import MemoryReport
from berth._messages import ServerInfo, SessionInfo

# Seconds to wait for the other servers once one has answered.
_STRAGGLER_WAIT = 3.0


class Server:
    """One server, for what needs no session. It connects at the first call.

    `address` is "HOST:PORT" or "grpc://HOST:PORT", or "grpcs://HOST:PORT" for TLS. `ca` is a PEM
    file of the certificates to trust. What is left out comes from BERTH_SERVER, BERTH_TOKEN and
    BERTH_CA.
    """

    def __init__(
        self,
        address: Optional[str] = None,
        *,
        token: Optional[str] = None,
        ca: Optional[FilePath] = None,
    ) -> None:
        first, *others = parse_addresses(address)
        if others:
            raise ValueError(f"a Server has one address, such as {first}; a Session takes several")
        self._connection = Connection(first, token, ca)
        self.address = str(first)

    def __repr__(self) -> str:
        return f"berth.Server({self.address!r})"

    def info(self) -> ServerInfo:
        return _records.decode(ServerInfo, self._connection.call("GetServerInfo", b"", PROMPTLY))

    def sessions(self) -> List[SessionInfo]:
        """The caller's own, or everybody's for an administrator."""
        return self._list(1)

    def saved(self) -> List[SessionInfo]:
        """The sessions and named states that wait in the server's state directory."""
        return self._list(2)

    def _list(self, part: int) -> List[SessionInfo]:
        reply = self._connection.call("ListSessions", b"", PROMPTLY)
        return [
            _records.decode(SessionInfo, raw) for field, raw in _wire.fields(reply) if field == part
        ]

    def kill(self, name: str, reason: str = "") -> None:
        """Ends a session, or frees a detached state, by the name that sessions() gives."""
        self._connection.call("KillSession", _wire.text(1, name) + _wire.text(2, reason))

    def memory(self) -> MemoryReport:
        return _records.decode(MemoryReport, self._connection.call("GetMemoryReport"))

    def watch_memory(self, interval: float = 1.0) -> Generator[MemoryReport, None, None]:
        """A report now and every `interval` seconds, until the loop is left."""
        request = _wire.integer(1, max(round(interval * 1000), 1))
        for reply in self._connection.stream("WatchMemory", [request]):
            yield _records.decode(MemoryReport, reply)


Servers = Union[None, str, Server, Sequence[Union[str, Server]]]


def servers_of(servers: Servers, token: Optional[str], ca: Optional[FilePath]) -> List[Server]:
    found = []
    for each in [servers] if servers is None or isinstance(servers, (str, Server)) else servers:
        if isinstance(each, Server):
            found.append(each)
        else:
            found += [Server(str(address), token=token, ca=ca) for address in parse_addresses(each)]
    if not found:
        raise ValueError("the list of servers is empty")
    return found


def _merit(server: Server, state_name: str) -> Tuple[bool, int]:
    info = server.info()
    listed = server.sessions() + server.saved() if state_name else []
    has_state = any((each.user, each.state_name) == (info.user, state_name) for each in listed)
    return has_state, info.free_memory_bytes


def best_first(servers: List[Server], state_name: str) -> List[Server]:
    """The healthy ones, by their room, or else only those that hold the named state."""
    if len(servers) == 1:
        return servers
    answers: queue.Queue[Tuple[int, Union[Tuple[bool, int], Error]]] = queue.Queue()

    def ask(index: int) -> None:
        try:
            answers.put((index, _merit(servers[index], state_name)))
        except Error as error:
            answers.put((index, error))

    for index in range(len(servers)):
        threading.Thread(target=ask, args=[index], daemon=True).start()
    merits, errors = {}, {}
    deadline = time.monotonic() + 3 * PROMPTLY
    for _ in servers:
        try:
            index, answer = answers.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            break
        if isinstance(answer, Error):
            errors[index] = answer
            continue
        merits[index] = answer
        if not state_name:  # The slow one may be the one with the state.
            deadline = min(deadline, time.monotonic() + _STRAGGLER_WAIT)
    if not merits:
        # A refused token says more than a server that is down.
        classes = [type(e) for e in errors.values() if not isinstance(e, UnavailableError)]
        causes = "".join(f"\n  {servers[i].address}: {errors[i]}" for i in sorted(errors))
        raise [*classes, UnavailableError][0]("none of the servers can be used:" + causes)
    holders = [servers[i] for i in sorted(merits) if merits[i][0]]
    if holders:
        return holders
    refusers = {i for i in errors if isinstance(errors[i], UnauthenticatedError)}
    silent = [s.address for i, s in enumerate(servers) if i not in {*merits, *refusers}]
    if state_name and silent:
        raise UnavailableError(
            f'no server that answers has the state "{state_name}", and {", ".join(silent)} may '
            "have it. To start it anew, list only those that answer."
        )
    return [servers[i] for i in sorted(sorted(merits), key=merits.__getitem__, reverse=True)]
