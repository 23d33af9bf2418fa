"""Presses Tab in real shells that have read `berth completion`."""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT

BERTH = ROOT / "out/bin/berth"
SHELLS = {
    "bash": (["bash", "--norc"], "source <(berth completion bash)"),
    "zsh": (["zsh", "-f"], "autoload compinit; compinit -uD; source <(berth completion zsh)"),
}


def help_of(*command):
    return subprocess.check_output([BERTH, *command, "--help"], text=True)


class CompletionTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.home / "my graph.pb").touch()
        path = f"{BERTH.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.where = {"cwd": self.home, "env": {"PATH": path, "HOME": self.home, "TERM": "dumb"}}

    def completed(self, shell, lines):
        """The arguments that the command gets if each of `lines` is typed, then Tab and Enter."""
        command, setup = SHELLS[shell]
        terminal, inner = pty.openpty()
        self.addCleanup(os.close, terminal)
        process = subprocess.Popen(
            ["setsid", "--ctty", *command, "-i"],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            **self.where,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        os.close(inner)
        setup += "; berth() { printf '<%s>' \"$@\"; echo; }; PS1='ready''$ '\n"
        results = []
        for keys in [setup, *(f"berth {line}\t\n" for line in lines)]:
            os.write(terminal, keys.encode())
            shown = ""
            while not re.search(r"\n.*ready\$ [^\n]*$", shown):
                self.assertTrue(select.select([terminal], [], [], 120)[0], shown)
                shown += os.read(terminal, 4096).decode()
            results.append(re.findall(r"<(.*?)>", shown))
        return results[1:]

    def offered_by_fish(self, *lines):
        script = "berth completion fish | source; for line in $argv; complete -C $line; echo =; end"
        output = subprocess.check_output(["fish", "-Nc", script, *lines], text=True, **self.where)
        return [re.findall(r"^[^\t\n]+", part, re.M) for part in output.split("=\n")[:-1]]

    def test_bash_and_zsh(self):
        expected = {
            "doc": ["doctor"],
            "serve --drain": ["serve", "--drain-timeout"],
            "serve --device cp": ["serve", "--device", "cpu"],
            "serve --device=cu": ["serve", "--device=cuda"],
            "serve --memory-limit my": ["serve", "--memory-limit", "my"],
            "run --init my": ["run", "--init", "my graph.pb"],
            "completion z": ["completion", "zsh"],
        }
        for shell in SHELLS:
            with self.subTest(shell):
                self.assertEqual(self.completed(shell, expected), list(expected.values()))

    def test_fish(self):
        self.assertEqual(
            self.offered_by_fish("berth doc", "berth serve --device cp", "berth run --init my"),
            [["doctor"], ["cpu"], ["my graph.pb"]],
        )

    def test_offers_what_the_help_lists(self):
        commands = re.findall(r"^  ([a-z]+) ", help_of(), re.M)
        names, *flags = self.offered_by_fish("berth ", *(f"berth {name} --" for name in commands))
        self.assertCountEqual(names, commands)
        for command, offered in zip(commands, flags):
            listed = re.findall(r"^ +(?:-h, +)?(--[a-z0-9-]+)(?: |$)", help_of(command), re.M)
            self.assertLessEqual(set(listed), set(offered), command)
            self.assertIn("--json", listed)

    def test_an_unknown_shell(self):
        done = subprocess.run([BERTH, "completion", "csh"], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("must be bash, zsh or fish", done.stderr)


if __name__ == "__main__":
    unit.main()
