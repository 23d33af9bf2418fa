"""The Python client with TLS, tokens, named state and several servers."""

import os
import signal
import unittest
from unittest import mock

import berth
import numpy as np
from berth._address import parse_addresses

from tests.harness import unit
from tests.harness.lab import Lab
from tests.harness.server import Server
from tests.harness.text_graphs import counter, variable

MIB = 1 << 20
COUNTER = counter("n")


def setUpModule():
    for name in "BERTH_SERVER", "BERTH_TOKEN", "BERTH_CA":
        os.environ.pop(name, None)


class LabCase(unittest.TestCase):
    def setUp(self):
        self.lab = self.enterContext(Lab())
        self.tokens = {
            "ann": self.lab.add_user("ann"),
            "bob": self.lab.add_user("bob", 'memory_quota = "2MiB"'),
            "root": self.lab.add_user("root", role="admin"),
        }

    def login(self, user):
        return {"token": self.tokens[user], "ca": self.lab.certificate}

    def open(self, address, graph=COUNTER, user="ann", **options):
        return self.enterContext(berth.Session(address, graph, **self.login(user), **options))


class AccessTest(LabCase):
    def setUp(self):
        super().setUp()
        self.server = self.enterContext(self.lab.serve("--listen-local", "127.0.0.1:0"))
        self.target = self.server.target

    def remote(self, user):
        return berth.Server(self.target, **self.login(user))

    def test_every_kind_of_call_carries_the_token(self):
        for address in self.target, self.server.local:
            session = self.open(address, variable("w", [MIB]))
            value = np.arange(MIB, dtype=np.float32)
            session.write_variable("w", value)
            np.testing.assert_array_equal(session.run("w:0"), value)
            self.assertIsNone(session.check("w:0").failure)
            self.assertEqual(session.server.info().user, "ann")

    def test_the_environment_supplies_what_is_left_out(self):
        environment = {**self.lab.environment(self.tokens["ann"]), "BERTH_SERVER": self.target}
        with mock.patch.dict(os.environ, environment):
            with berth.Session(graph=COUNTER) as session:
                self.assertEqual(session.server.info().user, "ann")
            self.assertEqual(berth.Server(token=self.tokens["bob"] + "\n").info().user, "bob")

    def test_a_missing_or_wrong_token(self):
        with self.assertRaisesRegex(berth.UnauthenticatedError, "BERTH_TOKEN"):
            berth.Session(self.target, COUNTER, ca=self.lab.certificate)
        wrong = self.tokens["ann"][::-1]
        for token, error in (wrong, berth.UnauthenticatedError), (wrong + "\nx", ValueError):
            with self.assertRaises(error) as caught:
                berth.Session(self.target, COUNTER, token=token, ca=self.lab.certificate)
            self.assertNotIn(wrong, str(caught.exception))

    def test_a_certificate_that_is_not_trusted_and_a_wrong_scheme(self):
        other, key = self.lab.make_certificate("other")
        for address, ca, words in [
            (self.target, other, "signed by ca="),
            (self.target, None, "signed by ca="),
            (self.server.address, None, "starts with grpcs://"),
            (self.server.local.replace("grpc:", "grpcs:"), other, "starts with grpc://"),
        ]:
            with self.assertRaisesRegex(berth.UnavailableError, words):
                berth.Server(address, ca=ca).info()
        with self.assertRaisesRegex(ValueError, "has no certificate"):
            berth.Server(self.target, ca=key)

    def test_a_token_never_leaves_the_machine_in_plain_text(self):
        # Nothing here connects: a Server does so only at its first call.
        with self.assertRaisesRegex(ValueError, "use grpcs://gpu.invalid:2222"):
            berth.Server("gpu.invalid:2222", token="secret")
        local = ["127.0.0.1", "127.1.2.3", "[::1]", "localhost"]
        for host in [*local, "192.0.2.1", "0.0.0.0", "127.0.0.1.invalid", "localhost.invalid"]:
            self.assertEqual(parse_addresses(host + ":1")[0].is_loopback(), host in local, host)

    def test_users_list_and_kill_their_own_sessions_and_an_administrator_all(self):
        anns, bobs = self.open(self.target), self.open(self.target, user="bob")
        self.assertEqual([each.name for each in self.remote("bob").sessions()], [bobs.name])
        self.assertCountEqual(
            [each.user for each in self.remote("root").sessions()], ["ann", "bob"]
        )
        with self.assertRaises(berth.NotFoundError):
            self.remote("bob").kill(anns.name)
        anns.run("n/init")
        self.remote("root").kill(anns.name, "the card is wanted")
        with self.assertRaisesRegex(berth.CancelledError, "the card is wanted"):
            anns.run("n/init")

    def test_a_named_state_is_shared_within_a_user_and_outlasts_its_sessions(self):
        first, second = (self.open(self.target, state_name="job") for _ in range(2))
        first.run("n/init")
        self.assertEqual([each.run("n/add:0") for each in (first, second)], [1, 2])
        with self.assertRaises(berth.FailedPreconditionError):
            self.open(self.target, user="bob", state_name="job").run("n:0")
        first.close()
        second.close()
        (waiting,) = self.remote("ann").sessions()
        self.assertEqual((waiting.state_name, waiting.detached), ("job", True))
        self.assertEqual(self.open(self.target, state_name="job").read_variable("n"), 2)

    def test_a_quota_is_the_room_and_the_limit(self):
        self.assertEqual(self.remote("bob").info().free_memory_bytes, 2 * MIB)
        with self.assertRaises(berth.ResourceExhaustedError) as caught:
            self.open(self.target, counter("n", [MIB]), "bob").run("n/init")
        self.assertEqual(caught.exception.memory.verdict.cause, berth.MemoryCause.CAP)


class SeveralServersTest(LabCase):
    def setUp(self):
        super().setUp()
        self.servers = [
            self.enterContext(self.lab.serve("--memory-limit", f"{n}MiB")) for n in (20, 28, 24)
        ]
        self.targets = [server.target for server in self.servers]

    def place(self, **options):
        """Opens a session that holds 10 MiB, and gives it with its server's index."""
        session = self.open(",".join(self.targets), variable("w", [10 * MIB // 4]), **options)
        session.write_variable("w", np.ones(10 * MIB // 4, np.float32))
        return session, self.targets.index(session.server.address)

    def test_sessions_go_to_the_roomiest_and_the_rest_go_on_when_one_dies(self):
        sessions, places = zip(*(self.place() for _ in range(3)))
        self.assertEqual(places, (1, 2, 0))
        self.servers[1].process.kill()  # With 18 MiB, it has the most room again.
        self.servers[1].process.wait()
        with self.assertRaisesRegex(berth.UnavailableError, self.targets[1]):
            sessions[0].read_variable("w")
        for session in sessions[1:]:
            self.assertEqual(session.read_variable("w").min(), 1)
        self.assertEqual(self.place()[1], 2)

    def test_a_server_that_hangs_is_passed_over(self):
        self.servers[1].process.send_signal(signal.SIGSTOP)
        self.assertEqual(self.place()[1], 2)

    def test_a_named_state_draws_its_sessions_to_it(self):
        first, place = self.place(state_name="job")
        first.close()
        again = self.open(self.targets, variable("w", [10 * MIB // 4]), state_name="job")
        self.assertEqual(again.server.address, self.targets[place])
        self.assertEqual(again.read_variable("w").min(), 1)
        self.assertNotEqual(self.place(user="root", state_name="job")[1], place)

    def test_when_none_can_be_used_each_says_why(self):
        with Server("--device", "cpu") as gone:
            pass
        with self.assertRaises(berth.UnauthenticatedError) as caught:
            berth.Session([gone.target, self.targets[0]], COUNTER, ca=self.lab.certificate)
        self.assertRegex(str(caught.exception), f"{gone.target}: no Berth.*\n.*{self.targets[0]}: ")
        with self.assertRaisesRegex(berth.UnavailableError, "none of the servers"):
            berth.Session([gone.target] * 2, COUNTER)


if __name__ == "__main__":
    unit.main()
