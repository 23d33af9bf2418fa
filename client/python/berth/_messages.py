"""What a server says. api.proto and diagnosis.proto in proto/berth/v1 document each field."""

from dataclasses import dataclass
from typing import List, Optional

from berth._memory_report import MemoryReport
from berth._records import Enum, numbered


class DiagnosisKind(Enum):
    UNSPECIFIED = 0
    MALFORMED_GRAPH = 1
    UNKNOWN_NAME = 2
    UNSUPPORTED_OP = 3
    MISSING_FEED = 4
    BAD_FEED = 5
    UNINITIALIZED = 6
    FRAME = 7
    DEAD_FETCH = 8
    OP_FAILURE = 9
    LIMIT = 10
    PERFORMANCE = 11


@dataclass(frozen=True)
class Node:
    name: str = numbered(1)
    op: str = numbered(2)


@dataclass(frozen=True)
class Fact:
    """A name, number or shape from a diagnosis's message."""

    key: str = numbered(1)
    value: str = numbered(2)


@dataclass(frozen=True)
class Diagnosis:
    """One mistake, or one group of mistakes with the same cause. The first node is at fault."""

    kind: DiagnosisKind = numbered(1)
    code: int = numbered(2)
    message: str = numbered(3)
    nodes: List[Node] = numbered(4)
    facts: List[Fact] = numbered(5)
    fix: str = numbered(6)


@dataclass(frozen=True)
class Failure:
    """Why a step was refused, or stopped. `memory` is set if memory ran out."""

    code: int = numbered(1)
    message: str = numbered(2)
    diagnoses: List[Diagnosis] = numbered(3)
    memory: Optional[MemoryReport] = numbered(4)


@dataclass(frozen=True)
class Check:
    """What running a step would do. If it would be refused, only `failure` is set."""

    failure: Optional[Failure] = numbered(1)
    warnings: List[Diagnosis] = numbered(2)
    peak_bytes: int = numbered(3)
    peak_is_lower_bound: bool = numbered(4)
    memory: Optional[MemoryReport] = numbered(5)
    program: str = numbered(6)


@dataclass(frozen=True)
class ServerInfo:
    """`free_memory_bytes` is the caller's room: what no session holds, or their quota's rest."""

    version: str = numbered(1)
    device_type: str = numbered(2)
    device_name: str = numbered(3)
    memory_limit_bytes: int = numbered(4)
    free_memory_bytes: int = numbered(5)
    user: str = numbered(6)


@dataclass(frozen=True)
class SessionInfo:
    """A session or, if `detached`, a named state that waits for one."""

    name: str = numbered(1)
    node_count: int = numbered(2)
    finished_step_count: int = numbered(3)
    running_step_count: int = numbered(4)
    memory_bytes: int = numbered(5)
    age_seconds: int = numbered(6)
    idle_seconds: int = numbered(7)
    user: str = numbered(8)
    state_name: str = numbered(9)
    detached: bool = numbered(10)
    memory_owner: str = numbered(11)
    host_memory_bytes: int = numbered(12)
    saved_bytes: int = numbered(13)
    waiting_for: str = numbered(14)
