"""What berth.exec tells the script's user."""

import sys
from typing import Set

_said: Set[str] = set()


def say(text: str) -> None:
    print("berth.exec: " + text, file=sys.stderr, flush=True)


def say_once(text: str) -> None:
    if text not in _said:
        _said.add(text)
        say(text)
