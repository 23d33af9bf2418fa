"""Checks that a C++ target includes only its own headers and those of its direct dependencies.

That is Bazel's `layering_check`, which needs clang as the compiler. With it, visibility decides
what a folder may include. Reads the XML of `bazel query` from standard input.
"""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def labels(rule: ElementTree.Element, *attributes: str) -> list[str]:
    found = (rule.findall(f"list[@name='{name}']/label") for name in attributes)
    return [label.attrib["value"] for group in found for label in group]


def path_of(label: str) -> str:
    return label.removeprefix("//").replace(":", "/").lstrip("/")


def main() -> int:
    rules = {rule.attrib["name"]: rule for rule in ElementTree.parse(sys.stdin).iter("rule")}
    joined = {
        output.attrib["name"]: labels(rule, "srcs")
        for rule in rules.values()
        for output in rule.iter("rule-output")
        if re.search(r"\.unit\d+\.cc$", output.attrib["name"])
    }
    offered = {
        name: {path_of(header) for header in labels(rule, "hdrs", "textual_hdrs")}
        for name, rule in rules.items()
    }
    known = set().union(*offered.values())
    faults = []
    for name, rule in rules.items():
        if not rule.attrib["class"].startswith("cc_"):
            continue
        sources = [part for src in labels(rule, "srcs") for part in joined.get(src, [src])]
        own = offered[name] | {path_of(source) for source in sources}
        direct = labels(rule, "deps", "implementation_deps")
        allowed = own.union(*(offered.get(dependency, ()) for dependency in direct))
        for file in filter(Path.is_file, map(Path, sorted(own))):
            faults += [
                f"{file}: {name} does not depend on the target of {header}"
                for header in INCLUDE.findall(file.read_text())
                if header not in allowed and (header in known or Path(header).exists())
            ]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
