"""A path means what it means to the client, which offers no more than it should."""

import os
import random
import threading
import time
from pathlib import Path

import numpy as np

from tests.harness import unit
from tests.harness.lab import Lab, wait_until
from tests.harness.proxy import Proxy
from tests.harness.tf1 import tf
from tests.remote.clients import LaptopTest

CUTS = int(os.environ.get("BERTH_CUTS", "25"))
SETTLED = 0.1  # Seconds after which a file may be cached.


class Cases:
    def setUp(self):
        super().setUp()
        self.server = self.serve()
        self.path = tf.placeholder(tf.string, [])
        self.ops = {
            "read": tf.read_file(self.path),
            "write": tf.write_file(self.path, "written"),
            "match": tf.matching_files(self.path),
        }

    def do(self, session, op, path):
        return session.run(self.ops[op], {self.path: str(path)})

    def assert_refused(self, session, path, flag="--share"):
        for op in self.ops:
            with self.subTest(op=op, path=path):
                with self.assertRaisesRegex(tf.errors.PermissionDeniedError, flag):
                    self.do(session, op, path)

    def test_the_working_directory_follows_the_program(self):
        session = self.open(self.server.target)
        self.do(session, "write", "deep/er/é one")
        self.do(session, "write", "file://" + str(self.project / "deep/two"))
        os.chdir("deep")
        self.assertEqual(self.do(session, "read", "er/../er/é one"), b"written")
        self.assertEqual(list(self.do(session, "match", "./[^x]*")), [b"./er", b"./two"])
        with self.assertRaisesRegex(tf.errors.NotFoundError, "absent on the client's disk"):
            self.do(session, "read", "absent")

    def test_nothing_else_is_offered(self):
        for path in self.home / "secret", self.project / ".env", self.project / "a/.git/config":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("secret")
        os.symlink(str(self.home), "up")
        os.symlink(".git", "a/plain")
        session = self.open(self.server.target)
        for path in ["../secret", self.home / "secret", ".env", "a/.git/config", "up/secret"]:
            self.assert_refused(session, path)
        for path in ["a/plain/config", "absent/../../secret", "/etc/passwd", "../absent"]:
            self.assert_refused(session, path)
        self.assertEqual(list(self.do(session, "match", "*")), [b"a"])
        self.assertEqual(list(self.do(session, "match", "*/*")), [])
        self.assertEqual((self.home / "secret").read_text(), "secret")

    def test_a_write_replaces_a_link_and_not_its_target(self):
        (self.home / "secret").write_text("secret")
        os.symlink("../secret", "link")
        self.do(self.open(self.server.target), "write", "link")
        self.assertEqual((self.home / "secret").read_text(), "secret")

    def test_the_home_directory_is_offered_only_by_name(self):
        os.chdir(str(self.home))
        self.assert_refused(self.open(self.server.target), "notes")
        (self.home / ".keras").mkdir()
        session = self.open(self.server.target, share=[self.home, self.home / ".keras"])
        self.do(session, "write", "notes")
        self.do(session, "write", ".keras/data")
        self.assert_refused(session, ".ssh/key")

    def test_only_own_temporary_files_are_offered(self):
        session = self.open(self.server.target)
        self.do(session, "write", self.root / "scratch/own")
        if os.geteuid() != 0:
            self.skipTest("only root can make another user's files")
        for path in self.root / "scratch/own", self.root / "scratch":
            os.chown(str(path), 12345, -1)
            self.assert_refused(session, self.root / "scratch/own")
        self.assert_refused(session, self.root / "scratch/new")

    def test_the_servers_storage_stays_the_servers(self):
        session = self.open(self.server.target, no_files=True)
        self.do(session, "write", self.storage / "there")
        self.assertEqual((self.storage / "there").read_text(), "written")
        self.assert_refused(session, "here", "--no-files")

    def test_a_file_is_sent_once_until_it_changes(self):
        link = self.enter(Proxy(self.server.address))
        size = tf.strings.length(self.ops["read"])
        last = tf.strings.substr(self.ops["read"], size - 1, 1)
        for letter in b"a", b"b":
            Path("data").write_bytes(letter * 5_000_001)
            time.sleep(SETTLED)
            for is_new in True, False:
                before = link.bytes
                self.assertEqual(self.open(link.target).run(last, {self.path: "data"}), letter)
                self.assertEqual(link.bytes - before > 100_000, is_new)

    def test_a_change_of_a_moment_ago_is_seen(self):
        session = self.open(self.server.target)
        for number in range(100, 150):
            Path("data").write_text(str(number))
            self.assertEqual(int(self.do(session, "read", "data")), number)

    def test_each_pass_over_a_dataset_sees_the_files_as_they_are(self):
        names = [str(number) for number in range(20)]
        data = tf.data.Dataset.from_tensor_slices(names).map(tf.read_file).batch(20)
        iterator = tf.data.make_initializable_iterator(data)
        session, wanted = self.open(self.server.target), {}
        for changed in names, [], names[3:4], names[7:]:
            for name in changed:
                wanted[name] = os.urandom(4)
                Path(name).write_bytes(wanted[name])
            time.sleep(SETTLED)
            session.run(iterator.initializer)
            self.assertEqual(list(session.run(iterator.get_next())), list(wanted.values()))

    def test_a_save_is_all_or_nothing_when_the_link_is_cut(self):
        link = self.enter(Proxy(self.server.address, delay=0.002))
        variables = [tf.Variable(tf.zeros([200_000])) for _ in range(3)]
        value = tf.placeholder(tf.float32, [])
        fill = tf.group([each.assign(tf.fill([200_000], value)) for each in variables])
        saver, session, chance = tf.train.Saver(), self.open(link.target), random.Random(1)
        save = saver.saver_def.save_tensor_name, {saver.saver_def.filename_tensor_name: "model"}
        session.run(fill, {value: 0})
        session.run(*save)
        start = time.monotonic()
        session.run(*save)
        seconds, stored, failures = time.monotonic() - start, 0, 0
        for number in range(1, CUTS + 1):
            session.run(fill, {value: number})
            cut = threading.Timer(chance.uniform(0, seconds), link.cut)
            cut.start()
            try:
                session.run(*save)
                allowed = [{number}]
            except tf.errors.OpError:
                allowed, failures = [{number}, {stored}], failures + 1
            cut.join()
            session.run(self.ops["match"], {self.path: "model*"})  # The link is back.
            reader = tf.train.load_checkpoint("model")
            found = set(np.unique([reader.get_tensor(each.op.name) for each in variables]))
            self.assertIn(found, allowed)
            (stored,) = found
        self.assertGreater(failures, 0)
        session.run(*save)
        self.assertEqual([name for name in os.listdir() if ".tmp" in name], [])


class ThroughExec(Cases, LaptopTest):
    open = LaptopTest.through_exec


class ThroughConnect(Cases, LaptopTest):
    open = LaptopTest.through_connect

    def test_it_says_once_what_it_offers(self):
        self.do(self.open(self.server.target), "write", "one")
        with tf.Session(self.relay.target) as second:
            self.do(second, "write", "two")
        wait_until(lambda: "--no-files" in self.relay.log(), "it has logged")
        self.assertEqual(self.relay.log().count("--no-files"), 1)

    def test_two_users_over_tls_cannot_reach_each_others_files(self):
        lab = self.enter(Lab())
        tokens = {name: lab.add_user(name) for name in ["ann", "bob"]}
        server = self.enter(lab.serve())
        for name in tokens:
            (self.home / name).mkdir()
            (self.home / name / "diary").write_text(name)
        time.sleep(SETTLED)

        def open_as(name, **options):
            env = {"BERTH_TOKEN": tokens[name], "BERTH_CA": str(lab.certificate)}
            return self.open(server.target, **options, **env)

        ann, bob = (open_as(name, share=[self.home / name]) for name in tokens)
        self.assertEqual(self.do(ann, "read", self.home / "ann/diary"), b"ann")
        self.assertEqual(self.do(bob, "read", self.home / "bob/diary"), b"bob")
        self.assert_refused(bob, self.home / "ann/diary")
        self.do(ann, "write", lab.storage / "ann/model")
        self.assert_refused(open_as("bob", no_files=True), lab.storage / "ann/model", "--no-files")


if __name__ == "__main__":
    unit.main()
