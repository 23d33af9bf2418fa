"""TensorFlow 2, with the hooks of berth.exec in this process."""

import contextlib
import gc
import io
import json
import subprocess
import sys
import threading
import unittest

import numpy as np
from berth._address import parse_addresses
from berth._remote.eager import EagerOps
from berth._remote.offer import Offer
from berth._remote.program import Program

from tests.harness import unit
from tests.harness.proxy import Proxy
from tests.harness.server import BERTH, Server
from tests.harness.tf1 import tensorflow as tf


def setUpModule():
    global server, link
    server = unittest.enterModuleContext(Server("--device", "cpu"))
    link = unittest.enterModuleContext(Proxy(server.address))
    program = Program(parse_addresses(link.address)[0], "", Offer([], False))
    program.install()
    EagerOps(program).install()
    unittest.addModuleCleanup(program.close)
    tf.function(lambda: tf.constant(0))()


def on_server(field):
    command = [BERTH, "sessions", "--server", server.address, "--json"]
    (session,) = json.loads(subprocess.check_output(command))["sessions"]
    return int(session.get(field, 0))


class Remote(unittest.TestCase):
    """No function of these may run locally."""

    def setUp(self):
        self.said = self.enterContext(contextlib.redirect_stderr(io.StringIO()))

    def tearDown(self):
        self.assertNotIn("locally", self.said.getvalue())

    def test_every_eager_use_of_a_variable_sees_the_servers_value(self):
        v = tf.Variable([1.0, 2.0])
        double = tf.function(lambda: v.assign(2 * v)[0])
        uses = [
            lambda: v.numpy()[0],
            lambda: (v + 0)[0],
            lambda: tf.add_n([v, v])[0] / 2,
            lambda: tf.gather(v, 0),
            lambda: tf.stack([[v], [v]])[0, 0, 0],
            lambda: v.assign_add([0, 1])[0],
            lambda: v[1].assign(5)[0],
            lambda: next(iter(tf.data.Dataset.range(1).map(lambda _: v[0]))),
        ]
        for number, use in enumerate(uses, 1):
            self.assertEqual((float(double()), float(use())), (2**number, 2**number))
        v.scatter_update(tf.IndexedSlices([3.0], [0]))
        self.assertEqual(float(double()), 6)

    def test_a_dataset_that_has_captured_a_variable_keeps_seeing_it(self):
        v = tf.Variable(1)
        options = tf.data.Options()
        options.experimental_optimization.apply_default_optimizations = False
        values = iter(tf.data.Dataset.range(9).map(lambda _: v + 0).with_options(options))
        increment = tf.function(lambda: v.assign_add(1))
        self.assertEqual(
            [(int(increment()), int(next(values))) for _ in range(2)], [(2, 2), (3, 3)]
        )

    def test_only_batches_and_metrics_cross_the_wire(self):
        model = tf.keras.Sequential([tf.keras.Input([512]), tf.keras.layers.Dense(512)])
        model.compile("adam", "mse")
        x = np.ones([8, 512], np.float32)
        model.fit(x, x, 2, verbose=0)
        before, steps = link.bytes, on_server("finished_step_count")
        model.fit(x, x, 2, 3, verbose=0)
        self.assertLess(link.bytes - before, 3 * 2 * x.nbytes + 50_000)
        self.assertGreaterEqual(on_server("finished_step_count") - steps, 12)

    def test_a_function_that_only_reads_makes_nothing_stale(self):
        v = tf.Variable(tf.ones([100_000]))
        total = tf.function(lambda n: tf.foldl(lambda s, _: s + tf.reduce_sum(v), tf.zeros(n), 0.0))
        total(2)
        before = link.bytes
        self.assertEqual((float(total(2)), float(v[0])), (200_000, 1))
        self.assertLess(link.bytes - before, 10_000)

    def test_a_variable_that_is_dropped_is_freed(self):
        before = on_server("memory_bytes")
        tf.function(lambda v: v[0] + 1)(tf.Variable(tf.ones([1 << 22])))
        self.assertGreater(on_server("memory_bytes"), before + (15 << 20))
        gc.collect()
        tf.function(lambda: tf.constant(1))()
        self.assertLess(on_server("memory_bytes"), before + (1 << 20))

    def test_python_in_a_function_reads_and_writes_its_variables(self):
        v = tf.Variable(1.0)

        @tf.function
        def step():
            tenfold = tf.py_function(lambda _: v.assign(v * 10), [v.assign_add(1)], tf.float32)
            with tf.control_dependencies([tenfold]):
                return v.assign_add(3)

        self.assertEqual([float(step()), float(step()), float(v)], [23, 243, 243])

    def test_errors_and_prints_arrive_as_they_would_locally(self):
        def fail(x):
            raise ValueError("no good")

        @tf.function
        def show(x):
            tf.print("x is", x, output_stream=sys.stdout, end="!")

        with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "ValueError: no good"):
            tf.function(lambda x: tf.numpy_function(fail, [x], tf.int32))(tf.constant(1))
        with contextlib.redirect_stdout(io.StringIO()) as out:
            show(tf.range(2))
        self.assertEqual(out.getvalue(), "x is [0 1]!")
        self.assertNotIn("x is", server.log())

    def test_values_of_every_kind_go_there_and_back(self):
        numbers = [tf.cast([[1, 0]], dtype) for dtype in (tf.bool, tf.half, tf.bfloat16, tf.uint64)]
        values = [
            *numbers,
            tf.constant([b"a\0", b""]),
            tf.constant("é"),
            tf.zeros([0, 2]),
            tf.zeros([0], tf.string),
        ]
        for got, given in zip(tf.function(lambda each: each)(values), values):
            self.assertEqual(got.dtype, given.dtype)
            np.testing.assert_equal(got.numpy(), given.numpy())

    def test_iterators_optionals_and_tables(self):
        table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.string, "?")
        table.insert(tf.constant(0, tf.int64), "zero")
        numbers = iter(tf.data.Dataset.range(3))

        @tf.function
        def step(iterator):
            table.insert(tf.constant(9, tf.int64), table.lookup(iterator.get_next()) + "!")
            return iterator.get_next_as_optional()

        self.assertEqual(int(step(numbers).get_value()), 1)
        self.assertEqual(table.lookup(tf.constant(9, tf.int64)).numpy(), b"zero!")
        self.assertFalse(step(numbers).has_value())
        with self.assertRaises(tf.errors.OutOfRangeError):
            step(numbers)

    def test_threads_share_a_variable(self):
        v = tf.Variable(0)
        increment = tf.function(lambda: v.assign_add(1))
        increment()
        threads = [
            threading.Thread(target=lambda: [increment() for _ in range(30)]) for _ in range(3)
        ]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            self.assertLessEqual(int(v), 91)
        self.assertEqual(int(v), 91)

    def test_training_goes_on_after_a_restart(self):
        v = tf.Variable(0)
        increment = tf.function(lambda iterator: v.assign_add(next(iterator)))
        ones = iter(tf.data.Dataset.from_tensors(1).repeat())
        increment(ones)
        server.restart()
        self.assertEqual((int(increment(ones)), int(v)), (2, 2))


class Local(unittest.TestCase):
    def test_a_function_that_the_server_refuses_midway_runs_locally_and_loses_nothing(self):
        v = tf.Variable(0.0)
        tf.function(lambda: v.assign_add(1))()
        batches = iter(
            tf.data.Dataset.range(1, 9, output_type=tf.float32).map(lambda n: tf.ones([n]))
        )

        @tf.function
        def exotic(iterator):
            x = next(iterator)
            v.assign_add(tf.reduce_sum(x))
            y, _ = tf.unique(tf.concat([x, next(iterator)], 0))
            return tf.math.special.spence(y)

        with contextlib.redirect_stderr(io.StringIO()) as said:
            exotic(batches), exotic(batches)
        self.assertEqual(said.getvalue().count("the function exotic runs locally, because"), 1)
        self.assertEqual((float(v), len(next(batches))), (5, 5))

    def test_a_tape_around_a_function_gets_its_gradient(self):
        v = tf.Variable(1.0)
        tf.function(lambda: v.assign(3))()
        with contextlib.redirect_stderr(io.StringIO()) as said:
            with tf.GradientTape() as tape:
                y = tf.function(lambda: v * v)()
            self.assertEqual(float(tape.gradient(y, v)), 6)
        self.assertIn("GradientTape", said.getvalue())


if __name__ == "__main__":
    unit.main()
