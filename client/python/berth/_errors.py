"""Failures, under the names that TensorFlow gives them."""

from typing import List, Optional, Sequence

from berth._memory_report import MemoryReport
from berth._messages import Diagnosis, Failure


class Error(Exception):
    """What a server refused or could not do. `code` is the gRPC status code."""

    code = 2

    def __init__(
        self,
        message: str,
        diagnoses: Sequence[Diagnosis] = (),
        memory: Optional[MemoryReport] = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.diagnoses: List[Diagnosis] = list(diagnoses)
        self.memory = memory


class PerformanceWarning(UserWarning):
    """A step runs, but more slowly or in more memory than it could."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        super().__init__(diagnosis)
        self.diagnosis = diagnosis

    def __str__(self) -> str:
        return f"{self.diagnosis.message} {self.diagnosis.fix}".strip()


class CancelledError(Error):
    """The session was killed, or was closed during the step."""

    code = 1


class UnknownError(Error):
    """A failure of no other class."""

    code = 2


class InvalidArgumentError(Error):
    """The graph, a feed or an argument is wrong."""

    code = 3


class DeadlineExceededError(Error):
    """A step took longer than its timeout."""

    code = 4


class NotFoundError(Error):
    """A node, variable, session or file of that name does not exist."""

    code = 5


class AlreadyExistsError(Error):
    """Something of that name exists."""

    code = 6


class PermissionDeniedError(Error):
    """The user may not do that, or not with that path."""

    code = 7


class ResourceExhaustedError(Error):
    """Memory ran out, and `memory` says who holds it; or a stated limit was passed."""

    code = 8


class FailedPreconditionError(Error):
    """A variable, table or iterator is not initialized."""

    code = 9


class AbortedError(Error):
    """The session has gone: closed, expired, or lost in a restart."""

    code = 10


class OutOfRangeError(Error):
    """The input has ended."""

    code = 11


class UnimplementedError(Error):
    """The step needs an op that Berth lacks."""

    code = 12


class InternalError(Error):
    """A fault in the server."""

    code = 13


class UnavailableError(Error):
    """The server cannot be reached, or is shutting down. A step may have been applied."""

    code = 14


class DataLossError(Error):
    """A file is corrupt."""

    code = 15


class UnauthenticatedError(Error):
    """The server wants a token, or does not know this one."""

    code = 16


_BY_CODE = {cls.code: cls for cls in Error.__subclasses__()}


def error_of(failure: Failure) -> Error:
    cls = _BY_CODE.get(failure.code, UnknownError)
    return cls(failure.message, failure.diagnoses, failure.memory)
