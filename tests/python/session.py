"""The Python client against a real server, with no TensorFlow in the process."""

import collections
import gc
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import berth
import numpy as np

from tests.harness import unit
from tests.harness.browser import open_page
from tests.harness.server import ROOT, Server
from tests.harness.text_graphs import (
    FLOAT,
    constant,
    counter,
    endless_loop,
    node,
    placeholder,
    variable,
)

MIB = 1 << 20
NEGATE = placeholder("x") + node("y", "Neg", "x", T=FLOAT)
OUTER_PRODUCT = placeholder("x", shape=[-1, 1]) + node(
    "y", "MatMul", "x", "x", T=FLOAT, transpose_b="b: true"
)
TYPES = {
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "HALF": "float16",
    "BOOL": "bool",
    **{f"{u}INT{n}": f"{u}INT{n}".lower() for u in ("", "U") for n in (8, 16, 32, 64)},
}
equal = np.testing.assert_array_equal


def setUpModule():
    global server
    os.environ.pop("BERTH_TOKEN", None)
    flags = "--device cpu --memory-limit 64MiB --host-memory-limit 0"
    server = unittest.enterModuleContext(Server(*flags.split()))


def tearDownModule():
    assert not {"tensorflow", "google.protobuf"} & set(sys.modules)


class Case(unittest.TestCase):
    def open(self, graph, **options):
        return self.enterContext(berth.Session(server.address, graph, **options))

    def listed(self, name):
        return [each for each in berth.Server(server.target).sessions() if each.name == name]

    def wait_for_steps(self, session, running):
        deadline = time.monotonic() + 60
        while self.listed(session.name)[0].running_step_count != running:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)


class ValuesTest(Case):
    def echo(self, dtype):
        graph = placeholder("x", dtype) + node("y", "Identity", "x", T=f"type: DT_{dtype}")
        session = self.open(graph)
        return lambda value: session.run("y:0", {"x": value})

    def test_every_type_and_shape_comes_back(self):
        for name, dtype in TYPES.items():
            echo = self.echo(name)
            for shape in (), (0,), (3, 0, 2), (2, 3):
                value = (np.arange(np.prod(shape)) + 1).reshape(shape).astype(dtype)
                equal(echo(value), value, strict=True)
            self.assertIsInstance(echo(1), np.dtype(dtype).type)

    def test_tensors_around_the_size_of_a_chunk(self):
        echo = self.echo("UINT8")
        for size in MIB - 1, MIB, MIB + 1, 2 * MIB, 5 * MIB + 7:
            value = np.random.default_rng(size).integers(0, 256, size, np.uint8)
            fetched = echo(value)
            equal(fetched, value, strict=True)
            self.assertTrue(fetched.flags.writeable)

    def test_several_large_feeds_and_fetches(self):
        names = [f"x{i}" for i in range(5)]
        graph = b"".join(placeholder(x) + node(f"{x}/y", "Neg", x, T=FLOAT) for x in names)
        feeds = {x: np.arange(100_000 * i, dtype=np.float32) for i, x in enumerate(names)}
        for x, value in self.open(graph).run({x: f"{x}/y:0" for x in names}, feeds).items():
            equal(value, -feeds[x])

    def test_any_layout_of_array(self):
        echo, grid = self.echo("FLOAT"), np.arange(12, dtype=np.float32).reshape(3, 4)
        for value in grid.T, grid[::-1, ::2], grid[0, ::2], grid.astype(">f4"), grid.tolist():
            equal(echo(value), np.asarray(value))
        equal(echo(np.broadcast_to(np.float32(2), [5])), [2] * 5)

    def test_strings(self):
        echo = self.echo("STRING")
        self.assertEqual(echo("é"), "é".encode())
        rows = [[b"", b"ends in\0"], [b"\xff" * 300, b"z" * (2 * MIB)]]
        self.assertEqual(echo(rows).tolist(), rows)
        self.assertEqual(echo(np.array(["a", "bc"])).tolist(), [b"a", b"bc"])
        self.assertEqual(echo([]).shape, (0,))

    def test_bfloat16_rounds_to_even_and_returns_as_float32(self):
        fetched = self.echo("BFLOAT16")([1 + 2**-8, 1 + 3 * 2**-8, -np.inf, np.nan])
        equal(fetched, np.float32([1, 1 + 2**-6, -np.inf, np.nan]), strict=True)
        self.assertEqual(self.echo("BFLOAT16")(2), 2)

    def test_a_value_that_would_change_is_refused(self):
        for dtype, value, error, words in [
            ("INT32", 2**31, ValueError, "int32, which cannot hold 2147483648"),
            ("INT32", [1, 1.5], ValueError, "cannot hold 1.5"),
            ("UINT8", -1, ValueError, "cannot hold -1"),
            ("FLOAT", "1", TypeError, "takes float32"),
            ("FLOAT", None, TypeError, "takes float32"),
            ("FLOAT", [[1], [1, 2]], ValueError, "shape"),
            ("STRING", 1, TypeError, "takes strings, and got int"),
        ]:
            with self.assertRaisesRegex(error, f'"x".*{words}'):
                self.echo(dtype)(value)

    def test_a_tensor_of_undeclared_type_takes_python_floats_as_float32(self):
        session = self.open(NEGATE + node("z", "Neg", "y", T=FLOAT))
        equal(session.run("z:0", {"y:0": [1.0]}), np.float32([-1]), strict=True)


class StepsTest(Case):
    def test_fetches_keep_their_structure(self):
        pair = collections.namedtuple("Pair", "left right")
        session = self.open(NEGATE + counter("n"))
        grouped = collections.defaultdict(list, y=["y:0"])
        fetches = {"a": ["y:0", ("n/init", "y:0")], "b": pair("y:0", []), "c": grouped}
        fetched = session.run(fetches, {"x": 2})
        self.assertEqual(fetched, {"a": [-2, (None, -2)], "b": (-2, []), "c": {"y": [-2]}})
        self.assertEqual((type(fetched["b"]), fetched["c"]["new"]), (pair, []))
        self.assertEqual(session.run([]), [])
        with self.assertRaisesRegex(TypeError, "a fetch is a name.*not NoneType"):
            session.run([None])

    def test_feeds_may_have_tuples_as_keys(self):
        session = self.open(NEGATE + placeholder("w") + node("z", "Sub", "x", "w", T=FLOAT))
        self.assertEqual(session.run("z:0", {("x", ("w",)): (5, [3])}), 2)
        with self.assertRaisesRegex(ValueError, "needs a sequence of 2 values"):
            session.run("z:0", {("x", "w"): [1]})

    def test_steps_reports_the_first_the_last_and_every_nth(self):
        session = self.open(counter("n"))
        session.run("n/init")
        steps = list(session.steps({"n": "n/add:0"}, count=10, every=4))
        self.assertEqual(
            [(s.number, s.values["n"]) for s in steps], [(n, n) for n in (1, 4, 8, 10)]
        )
        self.assertTrue(all(step.run_seconds > 0 for step in steps))
        with self.assertRaisesRegex(ValueError, "at least 1"):
            session.steps("n/add", count=0)

    def test_leaving_the_loop_stops_the_steps(self):
        session = self.open(counter("n"))
        session.run("n/init")
        for _ in session.steps("n/add", count=1 << 60, every=1 << 60):
            break
        counts = [-1, -2]
        while counts[-1] != counts[-2]:
            self.assertLess(len(counts), 600)
            time.sleep(0.1)
            counts.append(self.listed(session.name)[0].finished_step_count)

    def test_a_timeout_stops_the_step_and_spares_the_session(self):
        session = self.open(endless_loop("never") + NEGATE)
        with self.assertRaises(berth.DeadlineExceededError):
            session.run("never:0", timeout=0.05)
        self.assertEqual(session.run("y:0", {"x": 1}), -1)

    def test_ctrl_c_stops_the_step(self):
        session = self.open(endless_loop("never"))

        def interrupt():
            self.wait_for_steps(session, 1)
            os.kill(os.getpid(), signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            session.run("never:0")
        self.wait_for_steps(session, 0)

    def test_closing_from_another_thread_cancels_the_step(self):
        session = self.open(endless_loop("never"))
        with ThreadPoolExecutor() as pool:
            running = pool.submit(session.run, "never:0")
            self.wait_for_steps(session, 1)
            session.close()
            self.assertIsInstance(running.exception(), berth.CancelledError)

    def test_threads_share_a_session(self):
        session = self.open(NEGATE)
        with ThreadPoolExecutor(4) as pool:
            fetched = pool.map(lambda x: session.run("y:0", {"x": x}), range(100))
            self.assertEqual(list(fetched), [-x for x in range(100)])

    def test_check_takes_shapes_and_runs_nothing(self):
        session = self.open(OUTER_PRODUCT + counter("n"))
        check = session.check(["y:0", "n/init"], {"x": berth.TensorSpec([1024, 1])})
        self.assertIsNone(check.failure)
        self.assertGreaterEqual(check.peak_bytes, 4 * MIB)
        self.assertEqual(check.memory.step.tensors[0].type, "float32[1024,1024]")
        self.assertEqual(session.variables(), [("n", "float32", None)])
        refused = session.check("n/add").failure
        self.assertEqual(refused.diagnoses[0].kind, berth.DiagnosisKind.UNINITIALIZED)
        self.assertTrue(
            session.check("n/add", assume_initialized=True, include_program=True).program
        )
        too_large = session.check("y:0", {"x": np.zeros([MIB, 1])}).failure
        self.assertEqual(too_large.code, berth.ResourceExhaustedError.code)
        with self.assertRaisesRegex(TypeError, "only check"):
            session.run("y:0", {"x": berth.TensorSpec([1, 1])})

    def test_a_memory_report_names_a_fed_tensor(self):
        check = self.open(OUTER_PRODUCT).check("y:0", {"x": berth.TensorSpec([1024, 1])})
        names = {tensor.type: tensor.name for tensor in check.memory.step.tensors}
        self.assertEqual(names, {"float32[1024,1024]": "y", "float32[1024,1]": "x"})

    def test_variables_are_listed_written_and_read(self):
        session = self.open(variable("w", [600, 1000]) + variable("word", dtype="STRING"))
        value = np.arange(600_000).reshape(600, 1000)
        session.write_variable("w", value)
        self.assertCountEqual(
            session.variables(), [("w", "float32", (600, 1000)), ("word", "string", None)]
        )
        equal(session.read_variable("w:0"), value.astype(np.float32), strict=True)
        with self.assertRaises(berth.FailedPreconditionError):
            session.read_variable("word")
        session.write_variable("word", "hello")
        self.assertEqual(session.read_variable("word"), b"hello")
        with self.assertRaisesRegex(berth.NotFoundError, "absent"):
            session.write_variable("absent", value.astype(np.float32))


class FailuresTest(Case):
    def test_an_error_has_its_class_and_its_diagnoses(self):
        session = self.open(NEGATE + counter("n"))
        kinds = berth.DiagnosisKind
        for fetch, cls, kind in [
            ("absent:0", berth.NotFoundError, kinds.UNKNOWN_NAME),
            ("n/add", berth.FailedPreconditionError, kinds.UNINITIALIZED),
            ("y:0", berth.InvalidArgumentError, kinds.MISSING_FEED),
        ]:
            with self.assertRaises(cls) as caught:
                session.run(fetch)
            self.assertEqual([each.kind for each in caught.exception.diagnoses], [kind])
        self.assertEqual(caught.exception.diagnoses[0].nodes[0], berth.Node("x", "Placeholder"))
        copy = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((type(copy), vars(copy)), (cls, vars(caught.exception)))

    def test_running_out_of_memory_comes_with_a_report(self):
        with self.assertRaises(berth.ResourceExhaustedError) as caught:
            self.open(OUTER_PRODUCT).run("y:0", {"x": np.ones([8192, 1])})
        report = caught.exception.memory
        self.assertEqual((report.limit_bytes, report.refused.bytes), (64 * MIB, 256 * MIB))
        self.assertEqual(report.verdict.cause, berth.MemoryCause.TOO_LARGE)
        self.assertIn(report.verdict.summary, str(report))

    def test_memory_fraction_caps_the_session(self):
        feeds = {"x": np.ones([2048, 1])}
        self.open(OUTER_PRODUCT).run("y:0", feeds)
        with self.assertRaises(berth.ResourceExhaustedError) as caught:
            self.open(OUTER_PRODUCT, memory_fraction=0.1).run("y:0", feeds)
        self.assertEqual(caught.exception.memory.verdict.cause, berth.MemoryCause.CAP)

    def test_ignore_bad_indices(self):
        graph = constant("table", 7, [2]) + placeholder("i", "INT32")
        graph += node("y", "Gather", "table", "i", Tparams=FLOAT, Tindices="type: DT_INT32")
        equal(self.open(graph, ignore_bad_indices=True).run("y:0", {"i": [1, 2]}), [7, 0])
        with self.assertRaises(berth.InvalidArgumentError):
            self.open(graph).run("y:0", {"i": [1, 2]})

    def test_a_step_that_spills_warns(self):
        names = ["a", "b", "c"]
        graph = b"".join(variable(w, [MIB]) + node(f"{w}/y", "L2Loss", w, T=FLOAT) for w in names)
        with Server("--device", "cpu", "--memory-limit", "10MiB") as small:
            with berth.Session(small.target, graph) as session:
                for name in names:
                    session.write_variable(name, np.ones(MIB))
                with self.assertWarns(berth.PerformanceWarning) as caught:
                    self.assertEqual(session.run([f"{w}/y:0" for w in names]), [MIB / 2] * 3)
        self.assertEqual(caught.warning.diagnosis.kind, berth.DiagnosisKind.PERFORMANCE)
        self.assertEqual(caught.filename, __file__)

    def test_a_server_that_dies(self):
        with Server("--device", "cpu") as doomed:
            session = berth.Session(doomed.target, NEGATE)
        for value in 1, np.ones(MIB):
            with self.assertRaisesRegex(berth.UnavailableError, doomed.address):
                session.run("y:0", {"x": value})
        session.close()

    def test_bad_addresses(self):
        for address in "", "host", ":1", "host:0", "host:70000", "http://host:1", "::1:2", "a:1,":
            with self.assertRaisesRegex(ValueError, "is not HOST:PORT"):
                berth.Server(address)


class SessionsTest(Case):
    def test_a_session_ends_with_its_block_or_its_last_reference(self):
        with berth.Session(server.target, NEGATE) as session:
            self.assertEqual(self.listed(session.name)[0].node_count, 2)
        self.assertEqual(self.listed(session.name), [])
        with self.assertRaisesRegex(berth.AbortedError, "is closed"):
            session.run("y:0", {"x": 1})
        name = berth.Session(server.target, NEGATE).name
        gc.collect()
        self.assertEqual(self.listed(name), [])

    def test_a_refused_graph_leaves_no_session(self):
        with self.assertRaisesRegex(berth.InvalidArgumentError, "x"):
            berth.Session(server.target, NEGATE + NEGATE)
        self.assertEqual(berth.Server(server.target).sessions(), [])

    def test_a_graph_from_a_file_trains(self):
        session = self.open(ROOT / "examples/xor.pbtxt")
        session.run(["w1/Assign", "w2/Assign"])
        first, last = session.steps(["loss:0", "train"], count=500, every=500)
        self.assertLess(last.values[0], first.values[0] / 100)

    def test_extend_takes_a_graph_of_many_messages(self):
        session = self.open(b"")
        text = 'tensor { dtype: DT_STRING string_val: "%s" }'
        nodes = [
            node(c, "Const", dtype="type: DT_STRING", value=text % (c * 700_000)) for c in "abc"
        ]
        session.extend(b"".join(nodes))
        self.assertEqual(session.run(["a:0", "c:0"]), [b"a" * 700_000, b"c" * 700_000])

    def test_what_is_not_a_graph(self):
        for graph, error, words in [
            (7, TypeError, "not int"),
            (b"\x0a\x09\x12", ValueError, "not a GraphDef: field 1 is cut short"),
            (b"\x08\x01\x12\x00", ValueError, "another kind of message"),
            (b'\nnode { name: "x"', ValueError, "line 2:17: Expected identifier"),
            (b"node { name: 3 }", ValueError, "line 1:14: Expected string"),
            (b"meta_graphs { }", ValueError, "no nodes"),
            (b"a {" * 200, ValueError, "too deep"),
            (ROOT / "absent.pb", FileNotFoundError, "absent.pb"),
        ]:
            with self.assertRaisesRegex(error, words):
                berth.Session(server.target, graph)

    def test_memory_is_watched(self):
        session = self.open(counter("n", [1024]))
        reports = session.server.watch_memory(0.05)
        self.assertEqual(next(reports).limit_bytes, 64 * MIB)
        session.run("n/init")
        report = next(each for each in reports if session.name in [o.name for o in each.owners])
        reports.close()
        self.assertEqual(report.in_use_bytes, sum(owner.in_use_bytes for owner in report.owners))

    def test_a_report_draws_itself_and_keeps_names_as_text(self):
        name = "</title></svg><img src=x onerror=alert(1)><script>x</script>&amp;'"
        graph = variable(name, [512, 1]) + node(
            "y", "MatMul", name, name, transpose_b="b: true", T=FLOAT
        )
        session = self.open(graph)
        session.write_variable(name, np.ones([512, 1]))
        report = session.check("y:0").memory
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "report.html")
            path.write_text('<meta charset="utf-8">' + report._repr_html_())
            page = open_page(path.as_uri())
        self.assertIn(name, page.text)
        self.assertIn("1.00 MiB", page.text)
        self.assertEqual(page.tags.count("svg"), 2)
        self.assertIn("rect", page.tags)
        self.assertFalse({"img", "script"} & set(page.tags))
        self.assertIn(name, repr(report))


if __name__ == "__main__":
    unit.main()
