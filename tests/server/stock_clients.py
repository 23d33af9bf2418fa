"""Each stock TensorFlow on a server with users: through `berth connect`, and on its own host."""

import contextlib
import json
import os
import subprocess
import sys
import unittest

import numpy as np

from tests.harness import unit
from tests.harness.lab import Lab, reload
from tests.harness.server import BERTH
from tests.harness.tf1 import VERSION, tf


class StockClient(unittest.TestCase):
    def setUp(self):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        self.enter = stack.enter_context
        self.lab = self.enter(Lab())
        self.token = self.lab.add_user("ann")
        self.enter(tf.Graph().as_default())

    def serve(self, *flags):
        return self.enter(self.lab.serve(*flags))

    def connect(self, *servers):
        targets = ",".join(server.target for server in servers)
        return self.enter(self.lab.connect(targets, self.token)).target

    def session_count(self, server):
        command = [BERTH, "sessions", "--json", "--server", server.target]
        listing = subprocess.check_output(command, env=self.lab.environment(self.token))
        return len(json.loads(listing.decode())["sessions"])

    def test_training_saving_and_errors_over_tls(self):
        x = tf.placeholder(tf.float32, [None], name="x")
        w = tf.Variable(0.0, name="w")
        train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean((w - x) ** 2))
        with tf.Session(self.connect(self.serve())) as session:
            with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "uninitialized value w"):
                session.run(train, {x: [3]})
            session.run(w.initializer)
            for _ in range(60):
                session.run(train, {x: [3]})
            self.assertAlmostEqual(session.run(w), 3, places=3)
            large = np.arange(5000000, dtype=np.float32)
            np.testing.assert_array_equal(session.run(-x, {x: large}), -large)
            tf.train.Saver().save(session, str(self.lab.storage / "ann/model"))
        self.assertTrue((self.lab.storage / "ann/model.index").exists())

    def test_a_token_in_the_config_on_the_servers_own_host(self):
        server = self.serve("--listen-local", "127.0.0.1:0")
        total = tf.constant(1) + tf.constant(2)
        for wrong in {}, {"berth.token=berth_0": 1}:
            with self.assertRaises(tf.errors.UnauthenticatedError):
                tf.Session(server.local, config=tf.ConfigProto(device_count=wrong)).run(total)
        config = tf.ConfigProto(device_count={"berth.token=" + self.token: 1})
        session = tf.Session(server.local, config=config)
        self.assertEqual(session.run(total), 3)
        self.lab.config.write_text("[users.ann]\n")
        reload(server)
        with self.assertRaisesRegex(tf.errors.UnauthenticatedError, "revoked"):
            session.run(total)
        session._closed = True
        self.assertNotIn(self.token, server.log())

    @unittest.skipIf(VERSION == "1.1", "it does not send its target")
    def test_a_token_and_a_state_in_the_target(self):
        server = self.serve("--listen-local", "127.0.0.1:0")
        target = "%s?token=%s&state=kept:1" % (server.local, self.token)
        kept = tf.Variable(7)
        with tf.Session(target) as session:
            session.run(kept.initializer)
        with tf.Session(target) as session:
            self.assertEqual(session.run(kept), 7)
        self.assertNotIn(self.token, server.log())

    def test_monitored_training_resumes_after_the_server_is_killed(self):
        server = self.serve()
        step = tf.Variable(0, dtype=tf.int64, name="global_step")
        tf.add_to_collection(tf.GraphKeys.GLOBAL_STEP, step)
        count = step.assign_add(1)
        folder = str(self.lab.storage / "ann")
        saving = tf.train.CheckpointSaverHook(folder, save_steps=10, saver=tf.train.Saver())
        with tf.train.MonitoredTrainingSession(
            self.connect(server),
            checkpoint_dir=folder,
            hooks=[saving],
            save_checkpoint_secs=None,
            save_summaries_steps=None,
        ) as session:
            while session.run(count) < 15:
                pass
            saved = int(tf.train.latest_checkpoint(folder).rsplit("-")[-1])
            self.assertTrue(5 < saved < 15, saved)
            server.stop()
            self.serve("--listen", server.address)
            self.assertEqual(session.run(count), saved + 1)

    @unittest.skipIf(VERSION.startswith("1."), "it cannot add to its user agent")
    def test_a_token_in_the_user_agent_covers_reset(self):
        server = self.serve("--listen-local", "127.0.0.1:0")
        program = (
            "import sys; from tests.harness.tf1 import tf; tf.disable_v2_behavior()\n"
            "session = tf.Session(sys.argv[1]); session.run(tf.Variable(1).initializer)\n"
            "tf.Session.reset(sys.argv[1]); session._closed = True"
        )
        option = 'grpc.secondary_user_agent="%s"' % self.token
        env = dict(os.environ, TF_GRPC_DEFAULT_OPTIONS=option)
        subprocess.check_call([sys.executable, "-c", program, server.local], env=env)
        self.assertRegex(server.log(), "opened by ann.*\n.*closed by ann")

    def test_a_named_state_is_found_among_servers(self):
        target = self.connect(*[self.serve("--memory-limit", "16MiB") for _ in range(2)])
        kept = tf.Variable(tf.random_normal([2**20]))
        config = tf.ConfigProto(device_count={"berth.state=kept": 1})
        with tf.Session(target, config=config) as session:
            session.run(kept.initializer)
            value = session.run(kept)[0]
        with tf.Session(target, config=config) as session:
            self.assertEqual(session.run(kept)[0], value)

    def test_three_servers_of_which_one_dies(self):
        servers = [self.serve("--memory-limit", "%dMiB" % size) for size in (20, 40, 30)]
        target = self.connect(*servers)
        weights = tf.Variable(tf.random_normal([15 * 2**18]))
        first = self.enter(tf.Session(target))
        first.run(weights.initializer)
        second = tf.Session(target)
        second.run(weights.initializer)
        self.assertEqual([self.session_count(server) for server in servers], [0, 1, 1])

        servers[2].process.kill()
        servers[2].process.wait()
        with self.assertRaises(tf.errors.UnavailableError):
            second.run(weights[0])
        second._closed = True  # Its server cannot answer.
        self.assertEqual(first.run(weights[0]), first.run(weights)[0])
        for _ in range(2):
            self.enter(tf.Session(target)).run(weights.initializer)
        self.assertEqual([self.session_count(server) for server in servers[:2]], [1, 2])


if __name__ == "__main__":
    unit.main()
