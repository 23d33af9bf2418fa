"""Runs the examples of docs/python.md, with a server of its own in place of the default address."""

import os
import shlex
import subprocess
import sys
import unittest

import berth

from tests.harness import unit
from tests.harness.server import ROOT, Server
from tests.readme import blocks_of


class ManualTest(unittest.TestCase):
    def setUp(self):
        os.environ.pop("BERTH_TOKEN", None)
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
        os.chdir(ROOT)
        self.server = self.enterContext(Server("--device", "cpu"))

    def examples(self, language):
        blocks = blocks_of("docs/python.md")
        found = [text for kind, text, runs in blocks if runs and kind == language]
        self.assertTrue(found)
        return [text.replace("127.0.0.1:2222", self.server.address) for text in found]

    def test_the_python_examples_run_in_order(self):
        names = {}
        for example in self.examples("python"):
            exec(example, names)
        self.assertEqual(
            [each.name for each in names["server"].sessions()], [names["session"].name]
        )

    def test_the_unedited_script_trains_on_the_server(self):
        (command,) = self.examples("sh")
        self.assertIn("examples/regression.py", command)
        printed = subprocess.check_output([sys.executable, *shlex.split(command)[1:]], text=True)
        self.assertEqual(printed, "y = 3.00 x + 2.00\n")
        self.assertGreater(berth.Server(self.server.target).memory().peak_bytes, 0)


if __name__ == "__main__":
    unit.main()
