"""Opens a page in headless Chromium, which it installs from Debian's packages if there is none.

page = open_page("file:///tmp/memory.html")
assert "weights" in page.text and "img" not in page.tags
"""

import functools
import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser
from typing import Dict, List, Optional, Tuple

PACKAGE = "chromium-headless-shell"
PROGRAMS = [PACKAGE, "chromium", "chromium-browser", "google-chrome"]


class Page(HTMLParser):
    """A document as its scripts have left it."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.tags: List[str] = []
        self.attributes: List[Dict[str, Optional[str]]] = []  # One for each of `tags`.
        self.text = ""  # What a reader sees, so without scripts and styles.
        self._is_code = False
        self.feed(source)

    def handle_starttag(self, tag: str, attrs: List[Tuple[str, Optional[str]]]) -> None:
        self.tags.append(tag)
        self.attributes.append(dict(attrs))
        self._is_code = tag in ("script", "style", "noscript")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False

    def handle_data(self, data: str) -> None:
        if not self._is_code:
            self.text += data + "\n"


@functools.lru_cache(maxsize=None)
def chromium() -> str:
    for program in PROGRAMS:
        if shutil.which(program):
            return program
    apt = ["sudo", "-n"] * (os.geteuid() != 0) + ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
    for action in ["update"], ["install", "-y", "--no-install-recommends", PACKAGE]:
        result = subprocess.run(apt + action, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode != 0:
        raise RuntimeError("install Chromium, because apt could not: " + result.stderr.decode())
    return PACKAGE


def open_page(url: str, *flags: str, seconds: float = 3) -> Page:
    """The page after `seconds` of its own timers, which pass as soon as it has nothing to load."""
    with tempfile.TemporaryDirectory() as profile:
        command = [
            chromium(),
            "--headless",
            "--no-sandbox",  # Which root and containers need. Only our own pages are opened.
            "--no-proxy-server",
            "--disable-gpu",
            "--disable-background-networking",
            f"--user-data-dir={profile}",
            f"--virtual-time-budget={int(seconds * 1000)}",
            "--dump-dom",
            *flags,
            url,
        ]
        result = subprocess.run(command, capture_output=True, check=True, timeout=120)
    return Page(result.stdout.decode())
