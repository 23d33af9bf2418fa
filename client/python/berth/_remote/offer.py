"""Which files a server may reach. core/io/storage.cc has the same rules for `berth connect`."""

import contextlib
import os
import tempfile
from typing import Dict, Iterator, List, NamedTuple, Optional

from berth._remote.messages import INVALID_ARGUMENT, PERMISSION_DENIED, Refusal

_STATE_FILE = ".berth-state"


class Place(NamedTuple):
    """A name in an open directory. It need not exist."""

    directory: int
    name: str


class _Root(NamedTuple):
    has_only_own: bool = False
    is_barred: bool = False


class Offer:
    """The working directory as it is now, the user's own temporary files, and `shared`.

    A path is resolved, and then opened name by name without following links, so a link that
    appears in between leads nowhere.
    """

    def __init__(self, shared: List[str], offers_nothing: bool) -> None:
        self.offers_nothing = offers_nothing
        self._roots: Dict[str, _Root] = {}
        for directory in shared:
            if not os.path.isdir(directory):
                raise ValueError(f"--share {directory} is not a directory")
            self._roots[os.path.realpath(directory)] = _Root()
        self._roots.setdefault(os.path.realpath(os.path.expanduser("~")), _Root(is_barred=True))
        for directory in {tempfile.gettempdir(), "/tmp"} - {"/"}:
            self._roots.setdefault(os.path.realpath(directory), _Root(has_only_own=True))

    def directories(self) -> List[str]:
        return sorted(path for path, root in self._all_roots().items() if not root.is_barred)

    @contextlib.contextmanager
    def locate(self, path: str, follows: bool = False, creates: bool = False) -> Iterator[Place]:
        """With `follows`, a link in the last name leads on. Otherwise it is itself meant."""
        if self.offers_nothing:
            raise Refusal(
                PERMISSION_DENIED,
                "the client offers no files, because it has --no-files. Only paths in the "
                "server's storage directories can be used.",
            )
        if not path or "\0" in path:
            raise Refusal(INVALID_ARGUMENT, "the path is empty, or has a NUL byte")
        above, last = os.path.split(path.rstrip("/") or "/")
        if follows or last in ("", ".", ".."):
            resolved = os.path.realpath(path)
        else:
            resolved = os.path.join(os.path.realpath(above), last)
        roots = self._all_roots()
        top = _innermost(resolved, list(roots))
        names = [name for name in resolved[len(top or "") :].split("/") if name]
        is_hidden = any(name.startswith(".") or _STATE_FILE in name for name in names)
        if top is None or roots[top].is_barred or is_hidden or not (names or follows):
            raise _not_offered(path)
        directory = os.open("/", _DIRECTORY)
        try:
            for name in filter(None, top.split("/")):
                directory = _enter(directory, name)
            for name in names[:-1]:
                if creates:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=directory)
                        sync_directory(directory)
                directory = _enter(directory, name)
                if roots[top].has_only_own and not _is_own(directory, "."):
                    raise _not_offered(path)
            if roots[top].has_only_own and names and not _is_own(directory, names[-1]):
                raise _not_offered(path)
            yield Place(directory, names[-1] if names else ".")
        finally:
            os.close(directory)

    def _all_roots(self) -> Dict[str, _Root]:
        here = os.getcwd()
        return self._roots if here == "/" else {here: _Root(), **self._roots}


# O_PATH, where there is one, also passes through a directory that may not be listed.
_DIRECTORY = sum(getattr(os, name, 0) for name in ["O_PATH", "O_DIRECTORY", "O_NOFOLLOW"])


def sync_directory(directory: int) -> None:
    """One that may not be read, or whose file system cannot sync it, has to do without."""
    with contextlib.suppress(OSError):
        readable = os.open(".", os.O_RDONLY, dir_fd=directory)
        try:
            os.fsync(readable)
        finally:
            os.close(readable)


def _innermost(path: str, directories: List[str]) -> Optional[str]:
    around = [each for each in directories if (path + "/").startswith(each.rstrip("/") + "/")]
    return max(around, key=len, default=None)


def _enter(directory: int, name: str) -> int:
    below = os.open(name, _DIRECTORY, dir_fd=directory)
    os.close(directory)
    return below


def _is_own(directory: int, name: str) -> bool:
    try:
        return os.stat(name, dir_fd=directory, follow_symlinks=False).st_uid == os.geteuid()
    except FileNotFoundError:
        return True


def _not_offered(path: str) -> Refusal:
    """Says nothing of where the path leads, or of whether it exists."""
    return Refusal(
        PERMISSION_DENIED,
        f"the client does not offer {path}. It offers the program's working directory, unless "
        "that is the home directory, and your own files in the temporary directory, without "
        "hidden entries or links that lead elsewhere. --share DIR offers another directory.",
    )
