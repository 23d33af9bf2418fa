"""Sessions of this process that are linked as berth.exec and `berth connect` would link them."""

import contextlib
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from berth._address import parse_addresses
from berth._remote.offer import Offer
from berth._remote.program import Program

from tests.harness.server import Listener, Server
from tests.harness.tf1 import tf


class LaptopTest(unittest.TestCase):
    """Works in `home`/project, with a graph of its own."""

    def setUp(self):
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.root = Path(self.enter(tempfile.TemporaryDirectory())).resolve()
        self.home, self.storage = self.root / "home", self.root / "storage"
        self.project = self.home / "project"
        self.project.mkdir(parents=True)
        self.storage.mkdir()
        self.stack.callback(os.chdir, os.getcwd())
        os.chdir(str(self.project))
        self.enter(tf.Graph().as_default())

    def enter(self, manager):
        return self.stack.enter_context(manager)

    def serve(self, *flags):
        places = "--storage", str(self.storage), "--state-dir", str(self.root / "state")
        return self.enter(Server("--device", "cpu", *places, *flags))

    def through_exec(self, target, share=(), no_files=False):
        with mock.patch.dict(os.environ, HOME=str(self.home)):
            offer = Offer([str(each) for each in share], no_files)
        program = Program(parse_addresses(target)[0], "", offer)
        self.stack.callback(program.close)
        session = self.enter(tf.Session(target, config=program.configure(None)))
        program.add_session(session)
        return session

    def through_connect(self, target, share=(), no_files=False, **env):
        flags = [f"--share={each}" for each in share] + ["--no-files"] * no_files
        self.relay = self.enter(
            Listener("connect", target, *flags, env=dict(env, HOME=str(self.home)))
        )
        return self.enter(tf.Session(self.relay.target))
