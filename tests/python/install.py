"""pip installs the Python client into clean virtual environments, from a wheel and from git."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT, Server, environment

ENV = {
    name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "BERTH_TOKEN")
}
TRAIN = """
import sys, berth
assert berth.__file__.startswith(sys.prefix)
with berth.Session(sys.argv[1], sys.argv[2]) as session:
    session.run(["w1/Assign", "w2/Assign"])
    *_, last = session.steps(["loss:0", "train"], count=500, every=500)
print(last.values[0])
"""


def run(*command, env=ENV):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env, cwd="/")
    if done.returncode:
        raise AssertionError(f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


class InstallTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.server = cls.enterClassContext(Server("--device", "cpu"))
        # A repository of its own has the working tree's changes too.
        repository = cls.directory / "repository"
        shutil.copytree(ROOT / "client/python", repository / "client/python")
        shutil.copy(ROOT / ".gitignore", repository)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid"]
        for words in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "."]:
            run(*git, *words)
        cls.url = f"git+{repository.as_uri()}#subdirectory=client/python"
        pip = [sys.executable, "-m", "pip"]
        run(*pip, "wheel", "--no-deps", "-w", cls.directory, repository / "client/python")
        (cls.wheel,) = cls.directory.glob("*.whl")

    def new_environment(self, python, *flags):
        directory = tempfile.mkdtemp(dir=self.directory)
        run(python, "-m", "venv", *flags, directory)
        return Path(directory, "bin/python")

    def assert_trains(self, requirement):
        python = self.new_environment(sys.executable, "--without-pip")
        pip = [sys.executable, "-m", "pip", "--python", python]
        run(*pip, "install", "--no-compile", requirement)
        names = {each["name"] for each in json.loads(run(*pip, "list", "--format=json"))}
        self.assertEqual(names - {"typing_extensions"}, {"berth-client", "grpcio", "numpy"})
        loss = run(python, "-c", TRAIN, self.server.target, ROOT / "examples/xor.pbtxt")
        self.assertLess(float(loss), 0.01)

    def test_from_a_wheel(self):
        self.assertIn("berth/py.typed", zipfile.ZipFile(self.wheel).namelist())
        self.assert_trains(self.wheel)

    def test_from_git(self):
        self.assert_trains(self.url)

    def test_exec_needs_nothing_on_old_pythons(self):
        script = self.directory / "script.py"
        script.write_text(
            "import berth\ntry: berth.Session\nexcept ImportError as error: print(error)"
        )
        for name in "tf-1.1", "tf-1.14":
            python = self.new_environment(environment(name) / "bin/python")
            run(python, "-m", "pip", "install", "--no-index", self.wheel)
            printed = run(python, "-m", "berth.exec", "--server", self.server.target, script)
            self.assertIn("with its extra, [session]", printed)

    def test_the_whole_client_from_git_beside_tensorflow_1_1(self):
        base = environment("tf-1.1") / "bin/python"
        python = self.new_environment(base, "--without-pip", "--system-site-packages")
        requirement = f"{self.url}&egg=berth-client[session]"
        run(python, "-m", "pip", "install", "--only-binary=grpcio", requirement)
        env = {**ENV, "PYTHONPATH": str(ROOT)}
        self.assertIn(" 0 failed", run(python, "-B", ROOT / "tests/python/beside_tf.py", env=env))


if __name__ == "__main__":
    unit.main()
