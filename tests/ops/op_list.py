#!/usr/bin/env python
"""Fails unless docs/compatibility.md ends with the ops that `berth ops` prints."""

import argparse
import itertools
import subprocess
import sys
import textwrap
from pathlib import Path

DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "compatibility.md"
MARKER = "<!-- Generated from here on. -->\n"


def render(ops):
    paragraphs = ["There are %d op types." % len(ops)]
    for _, names in itertools.groupby(ops, key=lambda name: name[0]):
        paragraphs.append(textwrap.fill(", ".join(names).replace("_", r"\_"), 100))
    return "\n" + "\n\n".join(paragraphs) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--berth", required=True, help="the berth command")
    parser.add_argument("--update", action="store_true", help="rewrite the list")
    arguments = parser.parse_args()
    expected = render(subprocess.check_output([arguments.berth, "ops"], text=True).split())
    prose, listed = DOCUMENT.read_text().split(MARKER)
    if arguments.update:
        DOCUMENT.write_text(prose + MARKER + expected)
    elif listed != expected:
        sys.exit("The ops in %s are out of date: run %s with --update." % (DOCUMENT, __file__))


if __name__ == "__main__":
    main()
