"""Users, tokens and TLS, as users and administrators meet them. Needs TensorFlow 2."""

import concurrent.futures
import json
import os
import signal
import stat
import subprocess
import unittest

import grpc

from tests.harness import unit
from tests.harness.lab import Lab, reload, wait_until
from tests.harness.server import BERTH, Server
from tests.harness.tf1 import endless_loop, tf

tf.disable_v2_behavior()
HEALTH = "/grpc.health.v1.Health/Check"
SERVING = b"\x08\x01"


def text_field(number, text):
    return bytes([number << 3 | 2, len(text)]) + text


def berth(*words, env=None):
    return subprocess.run(
        [BERTH, *map(str, words)], env=env, capture_output=True, text=True, timeout=60
    )


class LabTest(unittest.TestCase):
    def setUp(self):
        self.lab = self.enterContext(Lab())
        self.enterContext(tf.Graph().as_default())
        self.ann = self.lab.add_user("ann", 'memory_quota = "8MiB"')
        self.bob = self.lab.add_user("bob")
        self.root = self.lab.add_user("root", role="admin")
        self.monitor = self.lab.add_user("prometheus", role="monitor")

    def serve(self, *flags):
        self.server = self.enterContext(self.lab.serve("--memory-limit", "64MiB", *flags))

    def session(self, token, **options):
        relay = self.enterContext(self.lab.connect(self.server.target, token))
        return self.enterContext(tf.Session(relay.target, **options))

    def command(self, token, *words):
        return berth(*words, "--server", self.server.target, env=self.lab.environment(token))

    def sessions(self, token):
        return json.loads(self.command(token, "sessions", "--json").stdout)["sessions"]

    def call(self, token, method, request=b""):
        """The reply, or the status code, of a call over TLS."""
        trust = grpc.ssl_channel_credentials(self.lab.certificate.read_bytes())
        metadata = [("authorization", "Bearer " + token)] if token else []
        with grpc.secure_channel(self.server.address, trust) as channel:
            try:
                return channel.unary_unary(method)(request, 30, metadata)
            except grpc.RpcError as error:
                return error.code()

    def start_endless_step(self, session):
        running = self.enterContext(concurrent.futures.ThreadPoolExecutor(1)).submit(
            session.run, endless_loop(), options=tf.RunOptions(timeout_in_ms=60000)
        )
        wait_until(
            lambda: any(row.get("running_step_count") for row in self.sessions(self.root)),
            "the step runs",
        )
        return running


class Starting(LabTest):
    def refusal(self, *flags):
        result = berth("serve", "--device", "cpu", *flags)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        return result.stderr

    def test_an_open_address_needs_both_tls_and_users(self):
        tls = ["--tls-cert", self.lab.certificate, "--tls-key", self.lab.key]
        self.assertIn("--config", self.refusal("--listen", "0.0.0.0:0", *tls))
        self.assertIn("TLS", self.refusal("--listen", "0.0.0.0:0", "--config", self.lab.config))
        self.assertIn("TLS", self.refusal("--listen", "127.0.0.1:0", "--http", "0.0.0.0:0"))
        flags = ["--listen", "127.0.0.1:0", "--listen-local", "0.0.0.0:0", *self.lab.flags()[2:]]
        self.assertIn("loopback", self.refusal(*flags))

    def test_bad_files_are_named(self):
        _, other_key = self.lab.make_certificate("other")
        (self.lab.root / "bad.toml").write_text("[users.ann]\n\nwieght = 2\n")
        for flags, words in [
            (["--config", self.lab.root / "bad.toml"], 'bad.toml:3: "wieght"'),
            (["--config", self.lab.root / "absent.toml"], "absent.toml"),
            (["--config", self.lab.root], "not a regular file"),
            (["--tls-cert", self.lab.certificate], "--tls-key"),
            (["--tls-cert", self.lab.key, "--tls-key", self.lab.key], "no certificate"),
            (["--tls-cert", self.lab.certificate, "--tls-key", other_key], "not the key"),
        ]:
            self.assertIn(words, self.refusal("--listen", "127.0.0.1:0", *flags))

    def test_storage_may_not_hold_the_configuration(self):
        self.lab.add_user("eve", f'storage = ["{self.lab.root}"]')
        self.assertIn(
            "read or replace", self.refusal("--listen", "127.0.0.1:0", "--config", self.lab.config)
        )

    def test_a_configuration_saved_on_windows(self):
        text = self.lab.config.read_text().replace("\n", "\r\n")
        for encoding in "utf-8-sig", "utf-16":
            self.lab.config.write_bytes(text.encode(encoding))
            self.serve()
            self.assertEqual(self.sessions(self.ann), [])


class Tokens(LabTest):
    def test_the_file_has_only_hashes_and_keeps_its_mode(self):
        self.assertNotIn(self.ann, self.lab.config.read_text())
        self.assertEqual(stat.S_IMODE(self.lab.config.stat().st_mode), 0o600)
        self.lab.config.chmod(0o640)
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(self.lab.add_user, ["ann"] * 8))
        self.assertEqual(stat.S_IMODE(self.lab.config.stat().st_mode), 0o640)
        revoked = berth("token", "revoke", "ann", "--config", self.lab.config, "--json")
        self.assertEqual(len(json.loads(revoked.stdout)["revoked"]), 9)

    def test_only_health_needs_none(self):
        self.serve("--listen-health", "127.0.0.1:0")
        self.assertEqual(self.call("", HEALTH), SERVING)
        for method in "/berth.v1.Berth/GetServerInfo", "/tensorflow.MasterService/ListDevices":
            for token in "", "berth_0", self.ann[:-1]:
                self.assertEqual(self.call(token, method), grpc.StatusCode.UNAUTHENTICATED)
            self.assertIsInstance(self.call(self.ann, method), bytes)
        with grpc.insecure_channel(self.server.health[len("grpc://") :]) as channel:
            self.assertEqual(channel.unary_unary(HEALTH)(b"", 30), SERVING)
            with self.assertRaisesRegex(grpc.RpcError, "UNIMPLEMENTED"):
                channel.unary_unary("/berth.v1.Berth/GetServerInfo")(b"", 30)

    def test_a_client_says_what_is_wrong(self):
        self.serve()
        self.assertIn("needs a token", self.command("", "sessions").stderr)
        self.assertIn("does not know the token", self.command("berth_0", "sessions").stderr)
        other, _ = self.lab.make_certificate("other")
        self.assertIn("--ca", self.command(self.ann, "sessions", "--ca", other).stderr)
        env = self.lab.environment(self.ann)
        self.assertIn(
            "grpcs://", berth("sessions", "--server", self.server.address, env=env).stderr
        )
        open_relay = berth("connect", self.server.target, "--listen", "0.0.0.0:0", env=env)
        self.assertIn("loopback", open_relay.stderr)
        token_file = self.lab.root / "token"
        token_file.write_bytes((self.ann + "\r\n").encode("utf-16"))
        self.assertEqual(self.command("", "sessions", "--token-file", token_file).returncode, 0)

    def test_revoking_stops_a_running_step(self):
        self.serve()
        session = self.session(self.ann)
        running = self.start_endless_step(session)
        spare = self.lab.add_user("ann")
        berth("token", "revoke", "ann", self.ann, "--config", self.lab.config).check_returncode()
        reload(self.server)
        self.assertIsInstance(running.exception(), tf.errors.UnauthenticatedError)
        self.assertEqual(len(self.sessions(spare)), 1)
        session._closed = True  # Its token cannot close it any more.
        for token in self.ann, spare:
            self.assertNotIn(token, self.server.log())


class Reloading(LabTest):
    def test_a_bad_file_keeps_the_old_users(self):
        self.serve()
        new = self.lab.add_user("new", "weight = -1")
        self.assertRegex(reload(self.server), r"refused.*berth.toml:\d+: weight")
        self.assertEqual(self.command(new, "sessions").returncode, 2)
        self.assertEqual(self.sessions(self.ann), [])

    def test_a_removed_users_sessions_end(self):
        self.serve()
        self.call(self.ann, "/berth.v1.Berth/CreateSession", text_field(4, b"named"))
        self.call(self.bob, "/berth.v1.Berth/CreateSession")
        self.lab.config.write_text(self.lab.config.read_text().split("\n\n", 1)[1])
        reload(self.server)
        self.assertEqual([row["user"] for row in self.sessions(self.root)], ["bob"])

    def test_a_new_certificate(self):
        self.serve()
        old = self.lab.root / "old.crt"
        self.lab.certificate.rename(old)
        self.assertIn("refused", reload(self.server))
        self.lab.make_certificate("server")
        self.assertIn("reloaded", reload(self.server))
        self.assertEqual(self.command(self.ann, "sessions").returncode, 0)
        self.assertEqual(self.command(self.ann, "sessions", "--ca", old).returncode, 4)

    def test_sighup_harms_no_server_without_files(self):
        with Server("--device", "cpu") as server:
            reload(server)
            self.assertEqual(berth("sessions", "--server", server.target).stdout, "No sessions.\n")


class Isolation(LabTest):
    def test_a_handle_works_only_for_its_user(self):
        self.serve("--listen-local", "127.0.0.1:0")
        handle = self.call(self.ann, "/berth.v1.Berth/CreateSession")[2:34]
        request = text_field(1, handle)
        methods = ["/berth.v1.Berth/" + name for name in ("ListVariables", "Check", "CloseSession")]
        methods += ["/tensorflow.MasterService/" + name for name in ("RunStep", "ExtendSession")]
        for method in methods:
            for token in self.bob, self.root:
                self.assertEqual(self.call(token, method, request), grpc.StatusCode.ABORTED, method)
        self.call(self.bob, "/tensorflow.MasterService/CloseSession", request)
        with grpc.insecure_channel(self.server.local[len("grpc://") :]) as channel:
            for method in [*methods, "/tensorflow.MasterService/Reset"]:
                with self.assertRaisesRegex(grpc.RpcError, "UNAUTHENTICATED"):
                    channel.unary_unary(method)(request, 30)
        self.assertEqual(self.call(self.ann, methods[0], request), b"")
        self.assertNotIn(handle.decode(), self.server.log())

    def test_who_sees_what(self):
        self.serve()
        secret = tf.Variable(tf.ones([1024, 256]), name="secret_weights")
        self.session(self.ann).run(secret.initializer)
        for token, sees_session, sees_names in [
            (self.ann, True, True),
            (self.bob, False, False),
            (self.monitor, True, False),
            (self.root, True, True),
        ]:
            self.assertEqual(len(self.sessions(token)), sees_session)
            report = self.command(token, "memory", "--json").stdout
            self.assertEqual("secret_weights" in report, sees_names)
            self.assertEqual("session 1" in report, sees_session)
            self.assertGreaterEqual(int(json.loads(report)["in_use_bytes"]), 2**20)
        with tf.Graph().as_default(), self.assertRaises(tf.errors.ResourceExhaustedError) as caught:
            self.session(self.bob).run(tf.sort(tf.random_normal([2**26])))
        self.assertIn("other sessions 1.00 MiB", caught.exception.message)
        self.assertNotIn("secret", caught.exception.message)

    def test_a_monitor_runs_nothing(self):
        self.serve()
        for method in "CreateSession", "KillSession":
            code = self.call(self.monitor, "/berth.v1.Berth/" + method)
            self.assertEqual(code, grpc.StatusCode.PERMISSION_DENIED)

    def test_files(self):
        """Not through a relay, with which paths would be the client's."""
        self.serve("--listen-local", "127.0.0.1:0")
        ann, bob = (
            self.enterContext(
                tf.Session(
                    self.server.local,
                    config=tf.ConfigProto(device_count={"berth.token=" + token: 1}),
                )
            )
            for token in (self.ann, self.bob)
        )
        ann.run(tf.write_file("note", "mine"))
        self.assertEqual((self.lab.storage / "ann/note").read_text(), "mine")
        (self.lab.storage / "bob/link").symlink_to("../ann")
        for path in self.lab.storage / "ann/note", "../ann/note", "link/note", self.lab.key:
            for access in tf.read_file(str(path)), tf.write_file(str(path), "theirs"):
                with self.assertRaises(tf.errors.PermissionDeniedError):
                    bob.run(access)

    def test_a_quota_covers_evicted_memory_and_follows_a_reload(self):
        self.serve("--evict-idle-after", "1ms")
        weights = tf.Variable(tf.random_normal([5 * 2**18]))
        self.session(self.ann).run(weights.initializer)
        report = lambda: json.loads(self.command(self.ann, "memory", "--json").stdout)  # noqa: E731
        wait_until(lambda: int(report().get("evicted_bytes", 0)) >= 5 * 2**20, "it is evicted")
        second = self.session(self.ann)
        with self.assertRaisesRegex(tf.errors.ResourceExhaustedError, "Your quota is 8.00 MiB"):
            second.run(weights.initializer)
        self.lab.config.write_text(self.lab.config.read_text().replace("8MiB", "32MiB"))
        reload(self.server)
        second.run(weights.initializer)

    def test_a_named_state_is_shared_by_one_users_clients(self):
        self.serve()
        count = tf.Variable(0)
        add = count.assign_add(1)
        named = tf.ConfigProto(device_count={"berth.state=count": 1})
        first, second = self.session(self.ann, config=named), self.session(self.ann, config=named)
        first.run(count.initializer)
        self.assertEqual([second.run(add), first.run(add)], [1, 2])
        with self.assertRaises(tf.errors.FailedPreconditionError):
            self.session(self.bob, config=named).run(add)
        first.close()
        second.close()
        (row,) = self.sessions(self.ann)
        self.assertEqual((row["name"], row["state_name"], row["detached"]), ("state 1", "count", 1))
        again = self.session(self.ann, config=named)
        self.assertEqual(again.run(add), 3)
        again.close()
        self.assertEqual(self.command(self.ann, "kill", "state", "1").stdout, "killed state 1\n")
        self.assertEqual(self.sessions(self.ann), [])

    def test_only_its_user_or_an_administrator_kills_a_session(self):
        self.serve()
        session = self.session(self.ann)
        running = self.start_endless_step(session)
        self.assertRegex(self.command(self.root, "sessions").stdout, "session 1 +ann +- +running")
        self.assertIn('you have no "session 1"', self.command(self.bob, "kill", "1").stderr)
        self.assertFalse(running.done())
        self.command(self.root, "kill", "session 1", "--reason", "booked").check_returncode()
        self.assertIn("killed by root (booked)", running.exception().message)
        with self.assertRaisesRegex(tf.errors.CancelledError, "killed by root"):
            session.run(tf.constant(1) + 1)


class Relay(LabTest):
    def test_a_client_that_dies_stops_its_step(self):
        self.serve()
        relay = self.enterContext(self.lab.connect(self.server.target, self.ann))
        loop = endless_loop().name.encode()
        graph = tf.get_default_graph().as_graph_def().SerializeToString()
        with grpc.insecure_channel(relay.address) as channel:
            length = bytes([len(graph) & 127 | 128, len(graph) >> 7])
            create = channel.unary_unary("/tensorflow.MasterService/CreateSession")
            request = text_field(1, create(b"\x0a" + length + graph)[2:34]) + text_field(3, loop)
            step = channel.unary_unary("/tensorflow.MasterService/RunStep").future(request)
            wait_until(lambda: self.sessions(self.ann)[0].get("running_step_count"), "it runs")
        wait_until(lambda: not self.sessions(self.ann)[0].get("running_step_count"), "it stops")
        self.assertTrue(step.done())

    def test_half_of_a_stream_is_never_applied(self):
        self.serve()
        relay = self.enterContext(self.lab.connect(self.server.target, self.ann))
        handle = self.call(self.ann, "/berth.v1.Berth/CreateSession")[2:34]

        def message(name):
            graph = tf.GraphDef(node=[{"name": name, "op": "NoOp"}]).SerializeToString()
            return text_field(1, handle) + text_field(2, graph)

        def broken(name):
            yield message(name)
            self.sessions(self.ann)  # Gives it time to arrive.
            raise OSError("the file ended early")

        with grpc.insecure_channel(relay.address) as channel:
            extend = channel.stream_unary("/berth.v1.Berth/ExtendSession")
            for attempt in range(10):
                with self.assertRaises(grpc.RpcError):
                    extend(broken(f"half_{attempt}"))
            extend(iter([message("a"), message("b")]))
        self.assertEqual(int(self.sessions(self.ann)[0]["node_count"]), 2)

    def test_berths_own_commands_pass_through(self):
        self.serve()
        relay = self.enterContext(self.lab.connect(self.server.target, self.ann))
        words = "run examples/xor.pbtxt --init --fetch loss --target train --steps 5 --server"
        berth(*words.split(), relay.target).check_returncode()
        self.assertIn("opened by ann", self.server.log())

    @unittest.skipUnless(os.geteuid() == 0, "only root can connect as another user")
    def test_another_user_of_the_machine_is_refused(self):
        self.serve()
        relay = self.enterContext(self.lab.connect(self.server.target, self.ann))
        script = "exec 3<>/dev/tcp/{}/{}; cat <&3".format(*relay.address.split(":"))
        result = subprocess.run(["/bin/bash", "-c", script], user=65534, cwd="/", timeout=30)
        self.assertEqual(result.returncode, 0)
        self.assertIn("refused a connection from user 65534", relay.log())

    def test_a_draining_server_is_not_serving(self):
        self.serve("--drain-timeout", "60s")
        session = self.session(self.ann)
        running = self.start_endless_step(session)
        self.server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: self.call("", HEALTH) == b"\x08\x02", "health turns")
        info = self.call(self.ann, "/berth.v1.Berth/GetServerInfo")
        self.assertEqual((info, running.done()), (grpc.StatusCode.UNAVAILABLE, False))
        self.server.process.send_signal(signal.SIGTERM)
        self.server.process.wait(10)
        self.serve("--listen", self.server.address)
        self.assertIsInstance(running.exception(), tf.errors.AbortedError)
        session._closed = True


if __name__ == "__main__":
    unit.main()
