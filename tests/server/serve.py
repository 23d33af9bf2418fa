"""`berth serve` as an administrator sees it: flags, grpcurl and signals. Needs TensorFlow 2."""

import concurrent.futures
import json
import os
import signal
import subprocess
import tempfile
import time
import unittest

import grpc
from google.protobuf.json_format import MessageToDict

from tests.harness import unit
from tests.harness.server import BERTH, ROOT, SIMULATOR_ENV, Server
from tests.harness.tf1 import endless_loop, tf

BUILD_ENV = subprocess.check_output([ROOT / "tools/env-path", "build"], text=True).strip()
NO_GPU = {"BERTH_CUDA_PLUGIN": "/nonexistent/libberth_cuda.so"}
tf.disable_v2_behavior()


def grpcurl(server, *words, check=True):
    command = [f"{BUILD_ENV}/bin/grpcurl", "-plaintext", *words[:-1], server.address, words[-1]]
    return subprocess.run(command, capture_output=True, text=True, check=check, timeout=60).stdout


def call(server, method, check=True, **request):
    """The replies of a method, as dicts."""
    method = method if "/" in method else f"berth.v1.Berth/{method}"
    text = grpcurl(server, "-d", json.dumps(request), method, check=check)
    return json.loads("[" + text.replace("}\n{", "},{") + "]")


def wait_for_a_step(server):
    deadline = time.monotonic() + 30
    while "running_step_count" not in str(call(server, "ListSessions")):
        assert time.monotonic() < deadline, "no step started"


class Flags(unittest.TestCase):
    def refusal(self, *flags):
        command = [BERTH, "serve", *flags]
        env = {**os.environ, **NO_GPU}
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, env=env)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        return result.stderr

    def test_version(self):
        self.assertRegex(subprocess.check_output([BERTH, "--version"]), rb"^berth \d+\.\d+\.\d+\n$")

    def test_mistakes_are_named(self):
        for flags, words in [
            (["--memory-limit", "lots"], "lots"),
            (["--session-idle-timeout", "5"], "--session-idle-timeout"),
            (["--device", "tpu"], "auto, cpu, cuda"),
            (["--device", "cuda"], "/nonexistent/libberth_cuda.so"),
            (["--storage", "/nonexistent"], "/nonexistent"),
        ]:
            self.assertIn(words, self.refusal("--listen", "127.0.0.1:0", *flags))
        self.assertIn("HOST:PORT", self.refusal("--listen", "2222"))

    def test_an_open_address_needs_consent(self):
        self.assertIn("--insecure", self.refusal("--listen", "0.0.0.0:0"))

    def test_a_port_in_use(self):
        with Server("--device", "cpu") as server:
            self.assertIn("Address already in use", self.refusal("--listen", server.address))

    def test_auto_says_why_it_takes_the_cpu(self):
        with Server(env=NO_GPU) as server:
            self.assertIn("no usable GPU", server.log())
            self.assertEqual(call(server, "GetServerInfo")[0]["device_type"], "CPU")

    def test_storage_replaces_the_default(self):
        with tempfile.TemporaryDirectory() as inside, tempfile.TemporaryDirectory() as outside:
            with Server("--device", "cpu", "--storage", inside) as server, tf.Graph().as_default():
                session = tf.Session(server.target)
                session.run(tf.write_file(f"{inside}/note", "text"))
                with self.assertRaisesRegex(tf.errors.PermissionDeniedError, "--storage"):
                    session.run(tf.write_file(f"{outside}/note", "text"))
                session.close()
            self.assertEqual((os.listdir(inside), os.listdir(outside)), (["note"], []))


class Grpcurl(unittest.TestCase):
    def setUp(self):
        self.server = self.enterContext(Server("--device", "cpu", "--memory-limit", "64 MiB"))
        self.enterContext(tf.Graph().as_default())

    def test_reflection_and_health(self):
        services = set(grpcurl(self.server, "list").split())
        self.assertLessEqual({"berth.v1.Berth", "tensorflow.MasterService"}, services)
        self.assertEqual(call(self.server, "grpc.health.v1.Health/Check"), [{"status": "SERVING"}])

    def test_the_memory_report_names_owners(self):
        weights = tf.Variable(tf.ones([1024, 1024]), name="weights")
        with tf.Session(self.server.target) as session:
            session.run(weights.initializer)
            (report,) = call(self.server, "GetMemoryReport")
        self.assertEqual(int(report["limit_bytes"]), 64 * 2**20)
        for figure in (
            "in_use_bytes",
            "peak_bytes",
            "largest_allocation_bytes",
            "largest_hole_bytes",
        ):
            self.assertGreaterEqual(int(report[figure]), 4 * 2**20)
        self.assertTrue(report["bins"] and report["allocation_count"])
        (chunk,) = (chunk for chunk in report["chunks"] if chunk.get("name") == "weights")
        self.assertEqual((int(chunk["bytes"]), chunk["owner"]), (4 * 2**20, "session 1"))

    def test_a_whole_session_in_json(self):
        tf.square(tf.placeholder(tf.float32, [None], name="x"), name="y")
        graph = MessageToDict(tf.get_default_graph().as_graph_def())
        session = call(self.server, "CreateSession", graph=graph)[0]["session"]
        tensor = {"dtype": "DT_FLOAT", "tensorShape": {"dim": [{"size": 2}]}, "floatVal": [3, 4]}
        step = {"session": session, "fetches": ["y"]}

        fetch, report = call(self.server, "Run", feeds=[{"name": "x", "tensor": tensor}], **step)
        self.assertEqual((fetch["fetch"]["preview"], report["step"]["number"]), ("9 16", "1"))
        for method in "Run", "Check":
            (reply,) = call(self.server, method, check=False, **step)
            self.assertEqual(reply["failure"]["diagnoses"][0]["kind"], "MISSING_FEED")

        self.assertNotIn(session, str(call(self.server, "ListSessions")) + self.server.log())
        call(self.server, "CloseSession", session=session)
        self.assertEqual(call(self.server, "ListSessions"), [{}])


class RawCalls(unittest.TestCase):
    def test_a_malformed_message_spoils_its_whole_stream(self):
        with Server("--device", "cpu") as server, grpc.insecure_channel(server.address) as channel:
            handle = call(server, "CreateSession")[0]["session"].encode()
            graph = tf.GraphDef(node=[{"name": "a", "op": "NoOp"}]).SerializeToString()
            sound = bytes([0x0A, len(handle), *handle, 0x12, len(graph), *graph])
            extend = channel.stream_unary("/berth.v1.Berth/ExtendSession")
            with self.assertRaisesRegex(grpc.RpcError, "malformed"):
                extend(iter([sound, sound[:-1]]))
            self.assertNotIn("node_count", str(call(server, "ListSessions")))
            extend(iter([sound]))
            self.assertIn("node_count", str(call(server, "ListSessions")))


class Stopping(unittest.TestCase):
    def setUp(self):
        self.pool = self.enterContext(concurrent.futures.ThreadPoolExecutor(1))
        self.enterContext(tf.Graph().as_default())

    def terminate_during(self, fetch, drain_timeout, timeout_ms):
        """The error with which the step ends."""
        with Server("--device", "cpu", "--drain-timeout", drain_timeout) as server:
            graph = MessageToDict(tf.get_default_graph().as_graph_def())
            session = call(server, "CreateSession", graph=graph)[0]["session"]
            step = {"session": session, "fetches": [fetch.name], "timeout_ms": timeout_ms}
            running = self.pool.submit(call, server, "Run", check=False, **step)
            wait_for_a_step(server)
            server.process.send_signal(signal.SIGTERM)
            self.assertEqual(server.process.wait(30), 0)
            return running.result()[-1]["failure"]["message"]

    def test_a_lost_gpu_ends_the_process(self):
        env = {**SIMULATOR_ENV, "BERTH_SIMULATOR_FAILS_AFTER": "20"}
        x = tf.placeholder(tf.float32, [4096])
        y = tf.tanh(x)
        Server("--device", "cuda", env=SIMULATOR_ENV).stop()  # So that the self-test is behind it.
        with Server("--device", "cuda", env=env) as server:
            session = tf.Session(
                server.target, config=tf.ConfigProto(operation_timeout_in_ms=60000)
            )
            with self.assertRaises(tf.errors.UnavailableError):
                for _ in range(21):
                    session.run(y, {x: [0] * 4096})
            self.assertEqual(server.process.wait(30), 1)
            self.assertIn("the device is lost", server.log())
        session._closed = True  # Or it would wait for the server in order to close.

    def test_sigterm_waits_for_a_step(self):
        self.assertIn("timeout", self.terminate_during(endless_loop(), "60s", timeout_ms=3000))

    def test_sigterm_does_not_wait_for_ever(self):
        self.assertIn("shutting down", self.terminate_during(endless_loop(), "100ms", timeout_ms=0))


if __name__ == "__main__":
    unit.main()
