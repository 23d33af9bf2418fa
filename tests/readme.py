"""Runs the commands of README.md, and keeps the examples and CONTRIBUTING.md true.

Every `sh` and `python` block runs, in order, unless the line before it is <!-- not run: WHY -->.
"""

import contextlib
import fcntl
import os
import re
import shlex
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT, environment

BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w+)\n(.*?)^```", re.M | re.S)
PYTHON_PRELUDE = "import tensorflow.compat.v1 as tf\ntf.disable_eager_execution()\n"
# These have suites of their own, and one of them is this one.
HELP_ONLY = re.compile(r"^(tools/(?:test|package|gpu-check))\b.*", re.M)
SERVER = re.compile(r"^((?:tools/)?berth (?:serve|connect)\b[^#&\n]*).*", re.M)
SHELL_PRELUDE = """set -eo pipefail
in_background() {
  exec {announcements}< <("$@")
  read -r -u "$announcements"
}
"""


def blocks_of(page):
    """(language, text, whether it is to be run)."""
    return [(kind, text, not mark) for mark, kind, text in BLOCK.findall((ROOT / page).read_text())]


def readme_script():
    script = SHELL_PRELUDE
    for language, text, runs in blocks_of("README.md"):
        if runs and language == "sh":
            text = HELP_ONLY.sub(r"\1 --help", text.replace("\\\n", ""))
            script += SERVER.sub(r"in_background \1", text)
        elif runs and language == "python":
            script += f"python -c {shlex.quote(PYTHON_PRELUDE + text)}\n"
    return script


def enter_own_network():
    """So that the README's port is free even while its reader has a server there."""
    user, group = os.getuid(), os.getgid()
    os.unshare(os.CLONE_NEWNET | (os.CLONE_NEWUSER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))


def may_have_own_network():
    try:
        return subprocess.run(["true"], preexec_fn=enter_own_network).returncode == 0
    except subprocess.SubprocessError:
        return False


def port_is_free():
    with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", 2222)):
        return True
    return False


class ReadmeTest(unittest.TestCase):
    def test_the_commands_work(self):
        isolated = may_have_own_network()
        if not isolated and not port_is_free():
            self.skipTest("port 2222 is taken, and this user may not make a network namespace")
        script = readme_script()
        self.assertIn("in_background tools/berth serve", script)

        # What the commands write stays out of the checkout.
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for entry in ROOT.iterdir():
            (directory / entry.name).symlink_to(entry)
        path = [
            ROOT / "out/bin",
            Path(sys.executable).parent,
            os.environ["PATH"],
            environment("build") / "bin",
        ]
        env = {**os.environ, "PATH": ":".join(map(str, path)), "PYTHONDONTWRITEBYTECODE": "1"}
        env["PYTHONPATH"] = str(ROOT / "client/python")
        for name in ["BERTH_SERVER", "BERTH_TOKEN", "BERTH_CA"]:
            env.pop(name, None)

        with tempfile.TemporaryFile("w+", errors="replace") as output:
            shell = subprocess.Popen(
                ["bash", "-xc", script],
                cwd=directory,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=enter_own_network if isolated else None,
            )
            try:
                shell.wait(900)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
            output.seek(0)
            self.assertEqual(shell.returncode, 0, output.read()[-6000:])

    def test_something_runs_each_example(self):
        runners = [ROOT / "README.md", *ROOT.glob("tests/**/*.py")]
        text = "".join(path.read_text() for path in runners)
        named = re.findall(r"examples/(\w+)", text)
        examples = [path for path in ROOT.glob("examples/*.*") if path.is_file()]
        self.assertTrue(examples)
        self.assertEqual([path.name for path in examples if path.stem not in named], [])

    def test_contributing_quotes_the_code_as_it_is(self):
        sources = {
            "cpp": "core/frontends/tensorflow/ops/linalg/linalg_ops.cc",
            "python": "tests/ops/cases/linalg.py",
        }
        quoted = [block for block in blocks_of("CONTRIBUTING.md") if block[0] in sources]
        self.assertTrue(quoted)
        for language, text, _ in quoted:
            self.assertIn(text, (ROOT / sources[language]).read_text())


if __name__ == "__main__":
    unit.main()
