"""`berth memory`, `top` and `explain`, and their pages in a browser. Needs TensorFlow 2."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.browser import open_page
from tests.harness.server import BERTH, ROOT, Server
from tests.harness.tf1 import tf

LOG = (ROOT / "core/reports/log/testdata/lstm-oom-tf1.log").read_text()
MARKUP = "</script><img src=x onerror=document.title=1>"


def berth(*words, stdin=b"", code=0):
    result = subprocess.run([BERTH, *words], input=stdin, capture_output=True, timeout=120)
    assert result.returncode == code, result
    return (result.stderr if code else result.stdout).decode()


def page_of(*words, stdin=b""):
    """The page that a command draws, and what each of its shapes shows on hover."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "page.html")
        berth(*words, "--html", str(path), stdin=stdin)
        page = open_page(path.as_uri())
    return page, [shape["data-tip"] for shape in page.attributes if "data-tip" in shape]


class Explain(unittest.TestCase):
    def verdict(self, data):
        return json.loads(berth("explain", "--json", stdin=data))["verdict"]

    def test_the_log_as_people_paste_it(self):
        expected = self.verdict(LOG.encode())
        self.assertEqual(expected["cause"], "CAUSE_FRAGMENTATION")
        self.assertEqual(int(expected["bytes_to_move"]), 56064)
        forms = {
            "quoted": "".join("> " + line for line in LOG.splitlines(True)).encode(),
            "CRLF and a BOM": LOG.replace("\n", "\r\n").encode("utf-8-sig"),
            "UTF-16": LOG.encode("utf-16"),
            "UTF-16 with no BOM": LOG.encode("utf-16-le"),
            "run together": LOG.replace("\n", " ").encode(),
            "amid other output": f"Epoch 1 \xe9\n{LOG}\nKilled\n".encode("latin-1"),
        }
        for form, data in forms.items():
            with self.subTest(form):
                self.assertEqual(self.verdict(data), expected)

    def test_a_log_that_tensorflow_writes_now(self):
        script = "import tensorflow as tf; a = tf.ones([200, 2**18]); tf.ones([100, 2**18])"
        allocator = {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_CPU_BFC_MEM_LIMIT_IN_MB": "256"}
        env = {**os.environ, **allocator, "TF_CPP_MIN_LOG_LEVEL": "0"}
        log = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True).stderr
        self.assertEqual(self.verdict(log)["cause"], "CAUSE_TOO_LARGE")

    def test_text_with_no_log(self):
        self.assertIn("found no failure of memory", berth("explain", stdin=b"Epoch 1\n", code=2))

    def test_page(self):
        page, tips = page_of("explain", stdin=LOG.encode())
        self.assertIn("Fragmentation.", page.text)
        self.assertIn("refused: 775.72 MiB", page.text)
        self.assertTrue([tip for tip in tips if "Hole" in tip and "659,049,984" in tip])


class LiveServer(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        server = cls.enterClassContext(Server("--device", "cpu", "--memory-limit", "64MiB"))
        cls.at = ["--server", server.address]
        cls.enterClassContext(tf.Graph().as_default())
        weights = tf.raw_ops.VariableV2(shape=[1024, 1024], dtype=tf.float32, shared_name=MARKUP)
        session = cls.enterClassContext(tf.Session(server.target))
        session.run(tf.assign(weights, tf.ones([1024, 1024])).op)

    def test_tables(self):
        text = berth("memory", *self.at)
        self.assertIn("4.00 MiB in use of 64.00 MiB", text)
        self.assertRegex(text, r"session 1 +variables")
        self.assertNotIn("\x1b", text)

    def test_top(self):
        self.assertRegex(berth("top", "--count", "1", *self.at), r"session 1 .* 4\.00 MiB")

    def test_page_keeps_a_name_as_text(self):
        page, tips = page_of("memory", *self.at)
        self.assertTrue([tip for tip in tips if tip.startswith(MARKUP + "\n4.00 MiB")])
        self.assertNotIn("img", page.tags)


class Check(unittest.TestCase):
    def test_page_stacks_the_step_and_marks_its_peak(self):
        graph = str(ROOT / "examples/xor.pbtxt")
        page, tips = page_of("check", graph, "--fetch", "loss", "--target", "train")
        self.assertIn("Largest tensors at the peak", page.text)
        self.assertIn("peak", [shape.get("id") for shape in page.attributes])
        self.assertTrue([tip for tip in tips if "float32[4," in tip])


if __name__ == "__main__":
    unit.main()
