"""`python -m berth.exec`, under whichever TensorFlow this Python has. Runs on Python 3.6."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.lab import Lab, wait_until
from tests.harness.server import BERTH, ROOT, Server

EXEC = [sys.executable, "-B", "-m", "berth.exec"]
TRAIN = str(ROOT / "tests/python/train.py")
ENV = {name: value for name, value in os.environ.items() if not name.startswith("BERTH_")}
# TensorFlow 2.19 has no Estimator, and its Keras opens no session.
IS_TF1 = sys.version_info < (3, 8)


def memory_of(server):
    command = [BERTH, "memory", "--server", server.address, "--json"]
    report = json.loads(subprocess.check_output(command, env=ENV).decode())
    return {key: int(report.get(key, 0)) for key in ["allocation_count", "in_use_bytes"]}


def is_running(process_id):
    try:
        return ") Z " not in Path(f"/proc/{process_id}/stat").read_text()
    except OSError:
        return False


def run(*arguments, **options):
    options.setdefault("env", ENV)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "universal_newlines": True}
    return subprocess.run(EXEC + list(arguments), timeout=600, **pipes, **options)


class ExecTest(unittest.TestCase):
    def setUp(self):
        self.server = self.start()
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def start(self):
        server = Server("--device", "cpu")
        self.addCleanup(server.stop)
        return server

    def script(self, text, name="script.py"):
        (self.directory / name).write_text(text)
        return str(self.directory / name)

    def test_each_kind_of_session_trains_on_the_server_and_is_closed(self):
        ways = ["session", "configured", "elsewhere", "monitored"]
        ways += ["keras", "estimator"] * IS_TF1 + ["interactive"]
        other = self.start()
        command = [*EXEC, "--server", self.server.address, TRAIN]
        with tempfile.TemporaryFile("w+") as errors, subprocess.Popen(
            command + ways,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=dict(ENV, OTHER_TARGET=other.target),
            bufsize=0,
        ) as script:
            counts = [0, 0]
            for way in ways:
                line = script.stdout.readline().decode()
                errors.seek(0)
                self.assertTrue(line, errors.read())
                self.assertAlmostEqual(json.loads(line)[1], 3, 3)
                before = counts
                counts = [memory_of(each)["allocation_count"] for each in (self.server, other)]
                used = [new > old for new, old in zip(counts, before)]
                self.assertEqual(used, [way != "elsewhere", way == "elsewhere"], way)
                script.stdin.write(b"\n")
        self.assertEqual(script.returncode, 0)
        self.assertEqual(memory_of(self.server)["in_use_bytes"], 0)

    def lab(self):
        """Also gives the flags that make the script's user known."""
        lab = Lab()
        self.addCleanup(lab.close)
        token_file = self.script(lab.add_user("ann") + "\n", "token")
        return lab, ["--token-file", token_file, "--ca", str(lab.certificate)]

    def test_a_token_reaches_the_server_through_tls_or_on_its_own_host(self):
        lab, flags = self.lab()
        env = dict(ENV, PATH=f"{Path(BERTH).parent}:{ENV['PATH']}")
        with lab.serve("--listen-local", "127.0.0.1:0") as server:
            for address, way in (server.target, "session"), (server.local, "configured"):
                done = run("--server", address, *flags, TRAIN, way, input="\n", env=env)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertAlmostEqual(json.loads(done.stdout)[1], 3, 3)
                command = [BERTH, "sessions", "--server", server.target, "--json", *flags]
                self.assertNotIn("ann", subprocess.check_output(command, env=ENV).decode())
            self.assertEqual(len(re.findall(r"opened.*ann|ann.*opened", server.log())), 2)

    def test_the_forwarder_ends_when_the_script_is_killed(self):
        script = self.script(
            "import os\n"
            "print(open('/proc/self/task/%d/children' % os.getpid()).read(), flush=True)\n"
            "input()"
        )
        command = [*EXEC, "--server", f"{self.server.address},{self.start().address}", script]
        env = dict(ENV, PATH=f"{Path(BERTH).parent}:{ENV['PATH']}")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env) as process:
            forwarder = int(process.stdout.readline())
            self.assertTrue(is_running(forwarder))
            process.kill()
        wait_until(lambda: not is_running(forwarder), "`berth connect` has ended")

    def test_the_script_exits_though_its_server_has_died(self):
        command = [*EXEC, "--server", self.server.address, TRAIN, "session"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=ENV, **pipes) as script:
            try:
                self.assertTrue(script.stdout.readline())
                self.server.process.kill()
                script.communicate(b"\n", timeout=120)
            finally:
                script.kill()
        self.assertEqual(script.returncode, 0)

    def test_the_script_runs_as_python_would_run_it(self):
        self.script("VALUE = 7", "sibling.py")
        script = self.script(
            "import sys, sibling\n"
            "print(__name__, sys.argv[1:], sibling.VALUE, {'grpc', 'numpy'} & set(sys.modules))\n"
            "sys.exit(3)"
        )
        env = dict(ENV, BERTH_SERVER=self.server.target)
        arguments = ["--server", "x", "--", "-m", "--help"]
        for command, directory in ([script], ROOT), (["-m", "script"], self.directory):
            done = run(*command, *arguments, env=env, cwd=str(directory))
            self.assertEqual(done.stdout, f"__main__ {arguments} 7 set()\n", done.stderr)
            self.assertEqual(done.returncode, 3)

    def test_mistakes_are_named_before_the_script_starts(self):
        script, gone = self.script("print('started')"), Server("--device", "cpu")
        gone.stop()
        for arguments, words in [
            (["--server", self.server.address], "name a script"),
            (["--server", self.server.address, "absent.py"], "absent.py"),
            (["--server", "nonsense", script], "is not HOST:PORT"),
            (["--server", gone.address, script], "no Berth server answers at " + gone.target),
            (["--server", self.server.address, "--token-file", "absent", script], "'absent'"),
            (["--server", "grpcs://" + self.server.address, script], "needs `berth` on the PATH"),
        ]:
            done = run(*arguments, env=dict(ENV, PATH=str(self.directory)))
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(words, done.stderr)

    @unittest.skipIf(IS_TF1, "eager execution is the default only in TensorFlow 2")
    def test_an_eager_script_is_told_that_it_ran_locally(self):
        script = self.script("import tensorflow as tf\nprint(int(tf.add(1, 2)))")
        done = run("--server", self.server.address, script)
        self.assertEqual((done.returncode, done.stdout), (0, "3\n"))
        self.assertIn("nothing ran on the server", done.stderr)


if __name__ == "__main__":
    unit.main()
