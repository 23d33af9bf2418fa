"""MasterService as a stock client sees it. Runs on TensorFlow 1.1, 1.14 and 2.19."""

import concurrent.futures
import json
import subprocess
import sys
import time
import unittest

import numpy as np

from tests.harness import unit
from tests.harness.server import Server
from tests.harness.tf1 import VERSION, endless_loop, tf

needs_new_client = unittest.skipIf(VERSION == "1.1", "1.1 lacks this call")


def setUpModule():
    global server
    server = Server("--device", "cpu", "--memory-limit", "1GiB")


def tearDownModule():
    server.stop()


class Case(unittest.TestCase):
    def run(self, result=None):
        with tf.Graph().as_default():
            return super().run(result)

    def session(self, **config):
        session = tf.Session(server.target, config=tf.ConfigProto(**config))
        self.addCleanup(session.close)
        return session

    def error(self, kind, function, *args, **kwargs):
        with self.assertRaises(kind) as raised:
            function(*args, **kwargs)
        return raised.exception


class Tensors(Case):
    def test_every_dtype_goes_there_and_back(self):
        names = [
            "bool",
            "int8",
            "int16",
            "int32",
            "int64",
            "uint8",
            "uint16",
            "float16",
            "float32",
            "float64",
        ]
        session = self.session()
        for name in names:
            for value in np.array([[0, 1], [2, 100]], name), np.zeros([0, 2], name):
                fed = tf.placeholder(name)
                for got in session.run([tf.identity(fed), tf.constant(value)], {fed: value}):
                    self.assertEqual(got.dtype, value.dtype)
                    np.testing.assert_array_equal(got, value)

    def test_strings_are_bytes(self):
        value, fed = [b"", b"\xff\x00a", b"x" * 300], tf.placeholder(tf.string)
        got = self.session().run(tf.identity(fed), {fed: np.array(value, object)})
        self.assertEqual(list(got), value)

    def test_a_feed_far_over_the_default_message_limit(self):
        value, fed = np.arange(2**24, dtype=np.int32), tf.placeholder(tf.int32)
        np.testing.assert_array_equal(self.session().run(-fed, {fed: value}), -value)


class Errors(Case):
    def test_an_error_is_attached_to_its_op(self):
        a = tf.placeholder(tf.float32)
        product = tf.matmul(a, a, name="layer/product")
        run = self.session().run
        error = self.error(tf.errors.InvalidArgumentError, run, product, {a: np.ones([2, 3])})
        self.assertIs(error.op, product.op)
        self.assertIn("[2,3]", error.message)
        self.assertNotIn("%0A", error.message)

    def test_a_long_error_keeps_its_code_and_op(self):
        flag = tf.placeholder(tf.bool, [])
        check = tf.Assert(flag, ["[[1 2]] " + "word " * 2500 + "the end"])
        error = self.error(tf.errors.InvalidArgumentError, self.session().run, check, {flag: False})
        self.assertIn("the end", error.message)
        self.assertEqual(error.op.type, "Assert")

    def test_out_of_memory_is_attached_to_its_op(self):
        side = tf.placeholder(tf.int32, [])
        block = tf.fill([side, side], 1.0, name="block")
        run = self.session().run
        error = self.error(tf.errors.ResourceExhaustedError, run, block, {side: 2**15})
        self.assertIn("OOM when allocating tensor with shape[32768,32768]", error.message)
        self.assertIs(error.op, block.op)

    def test_an_unknown_option_is_named(self):
        one, session = tf.constant(1), self.session(device_count={"berth.optimise": 0})
        error = self.error(tf.errors.InvalidArgumentError, session.run, one)
        self.assertIn("berth.optimise", error.message)


class Sessions(Case):
    def test_device_pins_are_ignored(self):
        with tf.device("/gpu:3"):
            pinned = tf.constant(2) + 3
        self.assertEqual(self.session().run(pinned), 5)

    def test_bad_indices_give_zeros_on_request(self):
        index = tf.placeholder(tf.int32, [2])
        rows, feed = tf.gather([5.0, 6.0], index), {index: [1, 7]}
        self.error(tf.errors.InvalidArgumentError, self.session().run, rows, feed)
        lenient = self.session(device_count={"berth.ignore_bad_indices": 1})
        self.assertEqual(list(lenient.run(rows, feed)), [6, 0])

    def test_the_operation_timeout_stops_a_step(self):
        loop, session = endless_loop(), self.session(operation_timeout_in_ms=1000)
        self.error(tf.errors.DeadlineExceededError, session.run, loop)
        self.assertEqual(session.run(tf.constant(1)), 1)

    def test_a_timeout_stops_an_op_whose_work_grows_faster_than_its_input(self):
        def sequences(count, length):
            places = np.indices([count, length]).reshape(2, -1).T
            return tf.SparseTensor(places, tf.range(count * length), [count, length])

        boxes = tf.range(2.0**20)[:, None] + [0, 0, 0.5, 0.5]
        long_work = [
            tf.image.non_max_suppression(boxes, boxes[:, 0], 1 << 20),
            tf.nn.ctc_beam_search_decoder(tf.zeros([1 << 16, 1, 64]), [1 << 16], 1 << 14)[1],
            tf.edit_distance(sequences(8, 40000), sequences(8, 40000)),
        ]
        session = self.session(operation_timeout_in_ms=1000)
        for fetch in long_work:
            self.error(tf.errors.DeadlineExceededError, session.run, fetch)
            # A step that went on would keep the device from this one.
            self.assertEqual(self.session(operation_timeout_in_ms=20000).run(tf.constant(1)), 1)

    @needs_new_client
    def test_close_cancels_a_step(self):
        loop, session = endless_loop(), self.session()
        session.run(tf.constant(1))
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            running = pool.submit(session.run, loop, options=tf.RunOptions(timeout_in_ms=60000))
            time.sleep(1)
            session.close()
            self.assertIsInstance(running.exception(), tf.errors.CancelledError)

    @unittest.skipIf(VERSION == "1.1", "1.1 resets over a new connection, which has no sessions")
    def test_reset_closes_only_the_callers_sessions_of_those_containers(self):
        def counter(container):
            with tf.Graph().as_default(), tf.container(container):
                variable, session = tf.Variable(7), self.session()
                session.run(variable.initializer)
            return lambda: session.run(variable)

        kept, cleared = counter("kept"), counter("")
        stranger = "from tests.harness.tf1 import tf; tf.Session.reset(%r)" % server.target
        subprocess.check_call([sys.executable, "-B", "-c", stranger])
        self.assertEqual(cleared(), 7)
        tf.Session.reset(server.target)
        self.error(tf.errors.AbortedError, cleared)
        self.assertEqual(kept(), 7)

    @needs_new_client
    def test_list_devices(self):
        devices = [(d.device_type, d.memory_limit_bytes) for d in self.session().list_devices()]
        self.assertEqual(devices, [("CPU", 2**30)])

    def test_a_full_trace_opens_in_the_timeline(self):
        from tensorflow.python.client import timeline

        x, metadata = tf.placeholder(tf.float32, [8, 8], name="x"), tf.RunMetadata()
        options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
        self.session().run(tf.matmul(x, x, name="square"), {x: np.eye(8)}, options, metadata)
        trace = json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())
        spans = {e["args"]["name"]: e["name"] for e in trace["traceEvents"] if e["ph"] == "X"}
        self.assertEqual(spans["square"], "MatMul")


@needs_new_client
class Callables(Case):
    def make(self, **fields):
        from tensorflow.core.protobuf.config_pb2 import CallableOptions

        return self.session()._make_callable_from_options(CallableOptions(**fields))

    def test_feeds_and_fetches_are_positional(self):
        tf.subtract(*(tf.placeholder(tf.float32, name=name) for name in "ab"), name="y")
        call = self.make(feed=["b", "a:0"], fetch=["y", "y:0"])
        self.assertEqual(call(np.float32([1]), np.float32([5])), [4, 4])
        self.error(tf.errors.InvalidArgumentError, call, np.float32([1]))

    def test_a_connected_tensor_is_fed(self):
        tf.negative(tf.placeholder(tf.float32, name="a"), name="source")
        tf.square(tf.placeholder(tf.float32, name="sink"), name="y")
        connection = {"from_tensor": "source:0", "to_tensor": "sink:0"}
        call = self.make(feed=["a"], fetch=["y"], tensor_connection=[connection])
        self.assertEqual(call(np.float32([3])), [9])

    def test_a_wrong_name_fails_at_once(self):
        tf.constant(1, name="one")
        self.error(tf.errors.NotFoundError, self.make, fetch=["won"])

    def test_the_server_keeps_the_timeout(self):
        call = self.make(fetch=[endless_loop().name], run_options={"timeout_in_ms": 200})
        self.error(tf.errors.DeadlineExceededError, call)


if __name__ == "__main__":
    unit.main()
