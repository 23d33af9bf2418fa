"""What a row of tests/suites.py says."""

from dataclasses import dataclass, field
from typing import Dict, Optional, Sequence


@dataclass(frozen=True)
class Suite:
    """A command, run from the root of the checkout, that exits with 0 if its tests pass.

    It counts as one test unless it prints "N passed, N failed" or Bazel's count of test cases.
    In the command, {target} stands for the suite's server, {berth} for the berth command, and
    {scratch} for a directory that suites with the same inputs share.
    """

    name: str
    command: str
    # The environment of tools/env whose Python runs the command, if it is a script.
    python: Optional[str] = None
    # The flags of a fresh `berth serve` to start for the suite, if it needs one.
    serve: Optional[str] = None
    # Bazel targets to build first.
    needs: Sequence[str] = ()
    # Variables for the command and for its server.
    env: Dict[str, str] = field(default_factory=dict)
    # The suite fails if the server's resident memory ever passes this many bytes.
    resident_limit: Optional[int] = None
    # It is ended, and fails, after this long.
    seconds: int = 900
    # It reads the manual or C++ sources, and not only what is built from those.
    reads_sources: bool = False
    # It fills the machine, so no other suite runs beside it.
    alone: bool = False
    # A pattern of earlier suites whose files in {scratch} it reads.
    after: str = ""
    # Needs the build with ASan, so it runs only by name or with --sanitizers.
    sanitized: bool = False
