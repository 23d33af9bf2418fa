"""Makes the bundle of tools/gpu-check, moves it, and runs its script on the simulator."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT, SIMULATOR_ENV


def output_of(*command):
    return subprocess.check_output(command, text=True, cwd=ROOT).strip()


class BundleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="gpu check ")))
        cls.archive = cls.home / "bundle.tar.gz"
        output_of("tools/gpu-check", cls.archive)
        output_of("tar", "xf", cls.archive, "-C", cls.home)
        cls.bundle = cls.home / "gpu-check"
        cls.build_env = Path(output_of("tools/env-path", "build"))

    def check(self, *arguments, **env):
        return subprocess.run(
            [sys.executable, self.bundle / "check.py", *arguments],
            env={**os.environ, **{name: str(value) for name, value in env.items()}},
            cwd="/",
            capture_output=True,
            text=True,
        )

    def test_is_small_and_needs_nothing_of_the_build(self):
        self.assertLess(self.archive.stat().st_size, 45 << 20)
        linked = output_of("ldd", self.bundle / "bin/checker", self.bundle / "lib/libberth_cuda.so")
        self.assertNotIn(str(self.build_env), linked)

    def test_passes_on_the_simulator(self):
        done = self.check("--seconds", "1500", **SIMULATOR_ENV)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\nconformance +ok .* \d\d cases\n")
        self.assertRegex(done.stdout, r"\ntrain lstm +ok .* tensors within")

    def test_a_failure_shows_in_the_table(self):
        broken = self.bundle / "recordings/small" / "broken.steps"
        broken.write_bytes((self.bundle / "recordings/small" / "mlp.steps").read_bytes()[:-5])
        self.addCleanup(broken.unlink)
        done = self.check("broken", "Compact", **SIMULATOR_ENV)
        self.assertEqual(done.returncode, 1)
        self.assertIn("is cut short", done.stdout)
        self.assertRegex(done.stdout, r"\ntrain broken +FAIL.*\n1 passed, 1 failed\n$")

    def test_benchmark_times_berth_with_or_without_pytorch(self):
        done = self.check("--benchmark", "small", **SIMULATOR_ENV)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\ntransformer +\d+\.\d\d ")

    def test_finds_the_libraries_of_pip_packages(self):
        site = self.home / "site-packages"
        self.addCleanup(shutil.rmtree, site)
        for name in (self.bundle / "cuda-libraries.txt").read_text().split():
            directory = site / "nvidia" / ("cudnn" if "cudnn" in name else "cu13") / "lib"
            directory.mkdir(parents=True, exist_ok=True)
            (directory / name).symlink_to(self.build_env / "lib" / name)
        searched = output_of(
            sys.executable,
            "-Bc",
            f"import sys; sys.path += {[str(self.bundle), str(site)]}\n"
            "import check; print(check.library_path())",
        )
        self.assertIn(f"{site}/nvidia/cu13/lib:{site}/nvidia/cudnn/lib", searched)
        # The real plug-in loads and asks the driver, which is absent or has no such card.
        done = self.check("--gpu", "999", PYTHONPATH=site)
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "No usable GPU: .*NVIDIA driver")


if __name__ == "__main__":
    unit.main()
