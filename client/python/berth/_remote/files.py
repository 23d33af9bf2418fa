"""Answers a server's requests about files. core/io/file_system.h has their contracts."""

import contextlib
import errno
import fnmatch
import os
import re
import stat
import time
from typing import Callable, Dict, Iterator, List

from berth import _wire
from berth._remote import messages
from berth._remote.messages import Kind, Refusal, Request
from berth._remote.offer import Offer, Place, sync_directory

_MOST_OPEN_OUTPUTS = 64
_MOST_NAMES_SEARCHED = 10_000_000
_LEFTOVER = re.compile(r".*\.(index|data-.*-of-.*|berth-cache)\.tmp-[0-9a-f]{8}", re.DOTALL)
_CODES = {
    errno.ENOENT: messages.NOT_FOUND,
    errno.EACCES: messages.PERMISSION_DENIED,
    errno.EPERM: messages.PERMISSION_DENIED,
    errno.EROFS: messages.PERMISSION_DENIED,
    errno.ENOSPC: messages.RESOURCE_EXHAUSTED,
    errno.EDQUOT: messages.RESOURCE_EXHAUSTED,
    errno.ENOTSUP: messages.UNIMPLEMENTED,
    errno.EXDEV: messages.UNIMPLEMENTED,
    errno.ENOTDIR: messages.FAILED_PRECONDITION,
    errno.EISDIR: messages.FAILED_PRECONDITION,
}


@contextlib.contextmanager
def _opened(place: Place, flags: int) -> Iterator[int]:
    # Without O_NONBLOCK, opening a pipe would wait for its other end.
    flags |= os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    file = os.open(place.name, flags, 0o666, dir_fd=place.directory)
    try:
        if not stat.S_ISREG(os.fstat(file).st_mode):
            raise OSError(errno.EISDIR, "it is not a regular file")
        yield file
    finally:
        os.close(file)


def _write_all(file: int, data: _wire.Buffer) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(file, rest) :]


def _lock(file: int) -> bool:
    import fcntl  # Windows has none, and can still use the server's files.

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _stamp(of: os.stat_result) -> bytes:
    return b"%d %d %d %d %d" % (of.st_dev, of.st_ino, of.st_size, of.st_mtime_ns, of.st_ctime_ns)


def _facts(of: os.stat_result) -> bytes:
    # A file system's clock ticks every few milliseconds or, if it has no fractions, seconds.
    tick = 0.05 if of.st_ctime_ns % 10**9 else 2
    return messages.facts(of.st_size, _stamp(of), time.time() - of.st_ctime > tick)


class _Output:
    """A file under a temporary name, which is removed unless it is committed."""

    def __init__(self, path: str, place: Place) -> None:
        self.path, self.suffix = path, ".tmp-" + os.urandom(4).hex()
        with contextlib.ExitStack() as resources:
            self._place = place._replace(directory=os.dup(place.directory))
            resources.callback(os.close, self._place.directory)
            self._temporary = self._place._replace(name=place.name + self.suffix)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            self.file = resources.enter_context(_opened(self._temporary, flags))
            _lock(self.file)
            self._resources = resources.pop_all()

    def commit(self) -> None:
        os.fsync(self.file)
        directory, name = self._place
        os.rename(self._temporary.name, name, src_dir_fd=directory, dst_dir_fd=directory)
        sync_directory(directory)

    def close(self) -> None:
        with self._resources, contextlib.suppress(OSError):
            os.unlink(self._temporary.name, dir_fd=self._temporary.directory)


class FileServer:
    """For one call of a link, and one thread. `check` raises while nothing may be served."""

    def __init__(self, offer: Offer, check: Callable[[], None]) -> None:
        self._offer, self._check = offer, check
        self._outputs: Dict[int, _Output] = {}

    def close(self) -> None:
        while self._outputs:
            self._outputs.popitem()[1].close()

    def answer(self, request: Request) -> bytes:
        output = self._outputs.get(request.file)
        paths = [os.fsdecode(path) for path in request.paths]
        try:
            if Kind.WRITE <= request.kind <= Kind.DISCARD:
                return self._serve_output(request)
            self._check()
            return self._serve_paths(request, paths)
        except OSError as error:
            subject = output.path if output else " and ".join(paths)
            text = f"cannot use {subject} on the client's disk: {error.strerror}"
            raise Refusal(_CODES.get(error.errno or 0, messages.UNKNOWN), text) from None

    def _serve_output(self, request: Request) -> bytes:
        output = self._outputs.get(request.file)
        if not output:
            raise Refusal(messages.FAILED_PRECONDITION, "the file is not open")
        if request.kind == Kind.WRITE:
            _write_all(output.file, request.data)
        elif request.kind == Kind.SYNC:
            os.fsync(output.file)
        else:
            with contextlib.closing(self._outputs.pop(request.file)):
                if request.kind == Kind.COMMIT:
                    output.commit()
        return b""

    def _serve_paths(self, request: Request, paths: List[str]) -> bytes:
        kind = request.kind
        if kind == Kind.STAT:
            return b"".join(map(self._stat, paths))
        if len(paths) != (2 if kind in (Kind.RENAME, Kind.HARD_LINK) else 1):
            raise Refusal(messages.INVALID_ARGUMENT, "berth.exec serves no such request")
        if kind == Kind.READ:
            return self._read(paths[0], request)
        if kind == Kind.MATCH:
            return messages.paths(sorted(map(os.fsencode, self._match(paths[0]))))
        if kind == Kind.CREATE:
            return self._create(paths[0], request.file)
        if kind == Kind.APPEND:
            self._append(paths[0], request.data)
        elif kind in (Kind.RENAME, Kind.HARD_LINK):
            self._move(paths[0], paths[1], keeps_source=kind == Kind.HARD_LINK)
        elif kind == Kind.REMOVE_LEFTOVERS:
            self._remove_leftovers(os.path.dirname(paths[0]))
        elif kind in (Kind.REMOVE, Kind.REMOVE_EMPTY_DIRECTORY):
            with self._offer.locate(paths[0]) as place:
                (os.unlink if kind == Kind.REMOVE else os.rmdir)(place.name, dir_fd=place.directory)
        else:
            raise Refusal(messages.UNIMPLEMENTED, "berth.exec serves no such request")
        return b""

    def _look_at(self, path: str) -> os.stat_result:
        with self._offer.locate(path, follows=True) as place:
            return os.stat(place.name, dir_fd=place.directory, follow_symlinks=False)

    def _stat(self, path: str) -> bytes:
        try:
            return _facts(self._look_at(path))
        except (OSError, Refusal):
            return messages.facts()

    def _read(self, path: str, request: Request) -> bytes:
        if request.offset < 0 or not 0 <= request.size <= messages.BLOCK_BYTES:
            raise Refusal(messages.INVALID_ARGUMENT, "no file has such a part")
        with self._offer.locate(path, follows=True) as place, _opened(place, os.O_RDONLY) as file:
            status = os.fstat(file)
            facts = _facts(status)
            if request.data == _stamp(status):
                return facts
            size = max(min(request.size, status.st_size - request.offset), 0)
            return facts + messages.data(os.pread(file, size, request.offset))

    def _create(self, path: str, file: int) -> bytes:
        if file in self._outputs or len(self._outputs) == _MOST_OPEN_OUTPUTS:
            text = f"the server may write {_MOST_OPEN_OUTPUTS} of the client's files at a time"
            raise Refusal(messages.RESOURCE_EXHAUSTED, text)
        with self._offer.locate(path, creates=True) as place:
            self._outputs[file] = _Output(path, place)
        return messages.data(self._outputs[file].suffix.encode())

    def _append(self, path: str, data: _wire.Buffer) -> None:
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        with self._offer.locate(path, creates=True) as place, _opened(place, flags) as file:
            size = os.fstat(file).st_size
            try:
                _write_all(file, data)
            except OSError:
                os.ftruncate(file, size)
                raise

    def _move(self, source_path: str, target_path: str, keeps_source: bool) -> None:
        locate = self._offer.locate
        with locate(source_path) as source, locate(target_path, creates=True) as target:
            # To move a directory could bring what it withholds into the offer.
            with _opened(source, os.O_RDONLY):
                pass
            if keeps_source:
                if os.path.realpath(source_path) == os.path.realpath(target_path):
                    return
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(target.name, dir_fd=target.directory)
            (os.link if keeps_source else os.rename)(
                source.name, target.name, src_dir_fd=source.directory, dst_dir_fd=target.directory
            )
            sync_directory(target.directory)

    def _remove_leftovers(self, directory: str) -> None:
        for name in filter(_LEFTOVER.fullmatch, self._list(directory)):
            located = self._offer.locate(os.path.join(directory, name))
            with located as place, _opened(place, os.O_WRONLY) as file:
                if _lock(file):
                    os.unlink(name, dir_fd=place.directory)

    def _list(self, directory: str) -> List[str]:
        """Empty if it is no directory, or is out of reach."""
        try:
            with self._offer.locate(directory or ".", follows=True):
                # Its entries are located in their turn, before anything is told of them.
                return os.listdir(directory or ".")
        except (OSError, Refusal):
            return []

    def _match(self, pattern: str) -> List[str]:
        wildcard = re.search(r"[*?[\\]", pattern)
        start = pattern[: pattern.rfind("/", 0, wildcard.start()) + 1] if wildcard else pattern
        with contextlib.suppress(OSError):
            self._look_at(start or ".")  # Raises the refusal, if it is not offered.
        paths, searched = [start], 0
        for part in filter(None, pattern[len(start) :].split("/")):
            part = re.sub(r"\\(.)", r"[\1]", part.replace("[^", "[!"))
            directories, paths = paths, []
            for directory in directories:
                names = self._list(directory)
                searched += len(names)
                if searched > _MOST_NAMES_SEARCHED:
                    text = f"the pattern {pattern} searches more than {_MOST_NAMES_SEARCHED} names"
                    raise Refusal(messages.RESOURCE_EXHAUSTED, text)
                paths += [os.path.join(directory, name) for name in fnmatch.filter(names, part)]
        return [path for path in paths if self._stat(path) != messages.facts()]
