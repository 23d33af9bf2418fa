"""`berth run` and `berth check` on files that TensorFlow and NumPy wrote. Needs TensorFlow 2."""

import json
import os
import pathlib
import signal
import subprocess
import tempfile
import unittest

import numpy as np

from tests.harness import unit
from tests.harness.server import BERTH, ROOT, Server
from tests.harness.tf1 import endless_loop, tensorflow, tf

X = np.arange(6, dtype=np.float32).reshape(2, 3)
WEIGHTS = np.float32([[1], [2], [3]])


def setUpModule():
    """Saves y = x @ w in every form, with w starting at zeros and WEIGHTS in the checkpoint."""
    os.environ.pop("BERTH_SERVER", None)
    os.chdir(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    np.save("x.npy", X)
    with tf.Graph().as_default() as graph, tf.Session() as session:
        x, w = tf.placeholder(tf.float32, [None, 3], name="x"), tf.Variable(WEIGHTS * 0, name="w")
        y = tf.matmul(x, w, name="y")
        loss = tf.reduce_mean(tf.square(y - 1), name="loss")
        tf.train.GradientDescentOptimizer(0.01).minimize(loss, name="train")
        tf.identity(endless_loop(), name="endless")
        for name in "float32", "int32", "string", "bool":
            tf.identity(tf.placeholder(name, name=name), name=f"same/{name}")
        tf.train.write_graph(graph, ".", "graph.pb", as_text=False)
        tf.train.write_graph(graph, ".", "graph.pbtxt")
        w.load(WEIGHTS, session)
        tf.train.Saver().save(session, "saved/model")
        tf.train.export_meta_graph("text.meta", as_text=True)
        tf.saved_model.simple_save(session, "tf1_model", {"features": x}, {"score": y})


class Case(unittest.TestCase):
    def berth(self, line, *words, code=0):
        """What the command prints on both streams."""
        command = [BERTH, *line.split(), *words]
        if command[1] == "run":
            command += ["--device", "cpu"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
        self.assertEqual(result.returncode, code, result.stdout + result.stderr)
        self.assertNotIn("\x1b", result.stdout + result.stderr)
        return result.stdout + result.stderr

    def events(self, line, code=0):
        return [json.loads(text) for text in self.berth(line, "--json", code=code).splitlines()]

    def fetched(self, line, name):
        with tempfile.TemporaryDirectory() as out:
            self.berth(line, "--out", out)
            return np.load(f"{out}/{name}.npy")


class Graphs(Case):
    def test_every_form_restores_and_runs(self):
        text = pathlib.Path("graph.pbtxt").read_text().replace("\n", "\r\n")
        pathlib.Path("windows.pbtxt").write_bytes(text.encode("utf-8-sig"))
        pathlib.Path("powershell.pbtxt").write_bytes(text.encode("utf-16"))
        for line in [
            "graph.pb --restore saved",
            "graph.pbtxt --restore saved/model",
            "windows.pbtxt --restore saved/model.index",
            "powershell.pbtxt --restore saved",
            "saved/model.meta --restore saved",
            "text.meta --restore saved",
            "tf1_model",
        ]:
            with self.subTest(line):
                y = self.fetched(f"run {line} --feed x=x.npy --fetch y", "y")
                np.testing.assert_array_equal(y, X @ WEIGHTS)

    def test_a_signature_names_feeds_and_fetches(self):
        self.assertEqual(
            self.berth("run tf1_model --feed features=[[1,1,1]]"), "score = float32[1,1] 6\n"
        )
        self.assertIn("serving_default", self.berth("run tf1_model --signature other", code=2))

    def test_a_saved_model_of_tensorflow_2(self):
        from tensorflow.core.config import flags

        flags.config().saved_model_fingerprinting.reset(False)  # It crashes this build.
        layers = tensorflow.keras.layers
        model = tensorflow.keras.Sequential(
            [layers.Input([3], name="rows"), layers.Dense(5, "tanh"), layers.Dense(2, "softmax")]
        )
        model.export("tf2_model", verbose=False)
        got = self.fetched("run tf2_model --feed rows=x.npy", "output_0")
        np.testing.assert_allclose(got, model(X), rtol=1e-4)
        self.assertIn("passes", self.berth("check tf2_model --shape rows=8,3"))

    def test_a_wrong_file_is_called_so(self):
        pathlib.Path("short.pb").write_bytes(pathlib.Path("graph.pb").read_bytes()[:999])
        for name, words in [
            ("short.pb", "cut short"),
            ("x.npy", "NumPy array"),
            ("saved/model.index", "index of a checkpoint"),
            ("saved", "without a saved_model.pb"),
            ("absent.pb", "No such file"),
        ]:
            self.assertRegex(self.berth(f"run {name} --fetch y", code=2), f"{name}.*{words}")


class Feeds(Case):
    def echo(self, dtype, feed):
        return self.fetched(f"run graph.pb --feed {feed} --fetch same/{dtype}", f"same_{dtype}")

    def test_arrays_of_every_layout(self):
        cube = np.arange(24).reshape(2, 3, 4)
        for dtype, array in [
            ("float32", np.asfortranarray(cube.astype(">f8"))),
            ("float32", cube.astype(np.float16)),
            ("float32", np.zeros([0, 3])),
            ("int32", np.array(-7, ">i2")),
            ("bool", cube % 3 == 0),
            ("string", np.array([b"a", b"bcd"])),
        ]:
            np.save("array.npy", array)
            np.testing.assert_array_equal(self.echo(dtype, f"{dtype}=array.npy"), array)
        np.save("array.npy", ["é", "ab"])
        self.assertEqual(list(self.echo("string", "string=array.npy")), ["é".encode(), b"ab"])

    def test_archives(self):
        np.savez("plain.npz", float32=X, other=-X)
        np.savez_compressed("packed.npz", float32=X)
        for feed, want in [
            ("packed.npz", X),
            ("float32=plain.npz", X),
            ("float32=plain.npz:other", -X),
        ]:
            np.testing.assert_array_equal(self.echo("float32", feed), want)

    def test_what_cannot_be_fed(self):
        np.save("objects.npy", np.array([[1], [1, 2]], object))
        np.save("fractions.npy", [1.0, 1.5])
        np.savez("two.npz", a=X, b=X)
        pathlib.Path("short.npz").write_bytes(pathlib.Path("two.npz").read_bytes()[:-30])
        for value, words in [
            ("objects.npy", "Python objects"),
            ("fractions.npy", "int32 cannot hold the value 1.5"),
            ("two.npz", "only a, b"),
            ("short.npz", "cut short"),
            ("absent.npy", "No such file"),
            ("graph.pb", "not an array"),
        ]:
            line = f"run graph.pb --feed int32={value} --fetch same/int32"
            self.assertIn(words, self.berth(line, code=2))


class Steps(Case):
    TRAIN = "run graph.pb --feed x=x.npy --fetch loss --target train"

    def test_training_reports_chosen_steps(self):
        steps = self.events(f"{self.TRAIN} --init --steps 25 --every 10")
        self.assertEqual([step["step"] for step in steps], [1, 10, 20, 25])
        losses = [step["fetches"]["loss"]["values"][0] for step in steps]
        self.assertEqual(losses, sorted(set(losses), reverse=True))

    def test_a_failure_is_data(self):
        ((error,),) = (event.values() for event in self.events(self.TRAIN, code=1))
        self.assertEqual(error["code"], "FAILED_PRECONDITION")
        self.assertEqual(error["diagnoses"][0]["kind"], "UNINITIALIZED")
        self.assertIn("--init", error["message"])

    def test_check(self):
        line = "check graph.pb --fetch loss --target train --memory-limit 100MB"
        self.assertRegex(self.berth(f"{line} --shape x=32,3"), "passes.*limit is 95.37 MiB")
        self.assertIn("matmul", self.berth(f"{line} --feed x=x.npy --plan").lower())
        self.assertGreater(self.events(f"{line} --shape x=1000000,3")[0]["peak_bytes"], 12e6)
        self.assertIn("OOM", self.berth(f"{line} --shape x=1000000000,3", code=3))
        self.assertIn("[32,4]", self.berth(f"{line} --shape x=32,4", code=1))
        self.assertEqual(self.events(line, 1)[0]["error"]["diagnoses"][0]["kind"], "MISSING_FEED")

    def test_an_interrupted_run_leaves_nothing_on_its_server(self):
        with Server("--device", "cpu") as server:
            line = f"{self.TRAIN} --init --steps 1000000000000 --server {server.target}"
            with subprocess.Popen([BERTH, *line.split()], stdout=subprocess.PIPE) as run:
                self.assertIn(b"step 1 ", run.stdout.readline())
                run.terminate()
                self.assertEqual(run.wait(30), -signal.SIGTERM)
            self.assertIn("session 1 is closed", server.log())
        self.assertIn("no Berth server", self.berth(line, code=4))

    def test_the_bundled_example_learns(self):
        line = f"run {ROOT}/examples/xor.pbtxt --init --fetch loss --target train --steps 500"
        first, *_, last = (step["fetches"]["loss"]["values"][0] for step in self.events(line))
        self.assertLess(last, first / 100)

    def test_every_command_shows_an_example(self):
        for command in "serve", "check", "ops":
            self.assertIn(f"Example:\n  berth {command}", self.berth(f"{command} --help"))
        self.assertIn("MatMul", self.events("ops")[0]["ops"])


if __name__ == "__main__":
    unit.main()
