"""Runs the bundle of tools/gpu-check on the simulator, and makes sure that it can fail."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT, SIMULATOR_ENV, environment

MODELS = ["resnet50", "gpt", "lstm_loop", "mlp", "gru_unrolled", "embeddings"]
SCENES = ["doctor", "tf32", "float16", "bfloat16", "compaction", "eviction", "two_users"]
CASES = ["conformance/Compact", "ops/math_reductions/long_sum", "programs/save_on_target"]


def output_of(*command):
    return subprocess.check_output(command, text=True, cwd=ROOT).strip()


class BundleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        command = ["tools/gpu-check", "--simulate", *MODELS, *SCENES, *CASES]
        cls.simulated = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="gpu check ")))
        cls.bundle = Path(shutil.move(ROOT / "out/simulated/gpu-check", cls.home))

    def check(self, *arguments, python=sys.executable, **env):
        return subprocess.run(
            [python, self.bundle / "check.py", "--patience=600", *arguments],
            env={**os.environ, **{name: str(value) for name, value in env.items()}},
            cwd="/",
            capture_output=True,
            text=True,
        )

    def failure_of(self, *arguments, **env):
        done = self.check(*arguments, **SIMULATOR_ENV, **env)
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        return done.stdout

    def test_passes_on_the_simulator(self):
        done = self.simulated
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr[-3000:])
        for name in MODELS + SCENES + CASES:
            self.assertRegex(done.stdout, rf"\n{name.split('/')[0]} +ok ")

    def test_is_small_has_symbols_and_needs_nothing_of_the_build(self):
        archive = self.home / "bundle.tar.gz"
        output_of("tar", "czf", archive, "-C", self.home, self.bundle.name)
        self.assertLess(archive.stat().st_size, 45 << 20)
        programs = [*self.bundle.glob("bin/*"), self.bundle / "lib/libberth_cuda.so"]
        self.assertNotIn(str(environment("build")), output_of("ldd", *programs))
        self.assertIn(b"LaunchQueue", programs[-1].read_bytes())

    def test_a_fallback_fails_although_the_results_are_right(self):
        for facility, check in [("cudnn", "resnet50"), ("cublaslt", "mlp"), ("graphs", "mlp")]:
            said = self.failure_of(check, BERTH_CUDA_DISABLE=facility)
            self.assertIn(f'fallbacks {{facility="{facility}",reason="disabled"}}', said)
            self.assertEqual(said.count(f"doing without {facility} (disabled)"), 1)
            self.assertNotIn(": call ", said)

    def test_memory_moves_without_virtual_memory_too(self):
        said = self.failure_of("compaction", "eviction", BERTH_CUDA_DISABLE="vmm")
        self.assertEqual(said.count('fallbacks {facility="vmm"'), 2)
        self.assertNotRegex(said, ": call | is 0")

    def test_every_mismatch_is_reported(self):
        """In a recording that tolerates next to nothing."""
        script = (
            "import gzip, sys; path = sys.argv[1]; calls = gzip.open(path).read()\n"
            "gzip.open(sys.argv[2], 'wb').write(calls.replace(b'0.001', b'1e-12', 1))"
        )
        strict = self.bundle / "recordings/ops/strict.calls"
        self.addCleanup(strict.unlink)
        output_of(sys.executable, "-c", script, self.bundle / "recordings/resnet50.calls", strict)
        self.assertGreater(self.failure_of("ops/strict").count(" elements: [0] is "), 1)

    def test_a_damaged_recording_shows_in_the_table(self):
        broken = self.bundle / "recordings/ops/broken.calls"
        broken.write_bytes((self.bundle / "recordings/mlp.calls").read_bytes()[:-50])
        self.addCleanup(broken.unlink)
        said = self.failure_of("ops/broken", "conformance/Compact")
        self.assertIn("is cut short", said)
        self.assertRegex(said, r"\nops +FAIL.*\n2 passed, 1 failed\n$")

    def test_a_lost_card_costs_only_the_case_that_lost_it(self):
        fatal = self.bundle / "recordings/ops/fatal.calls"
        shutil.copy(self.bundle / "recordings/transformer.calls", fatal)
        self.addCleanup(fatal.unlink)
        said = self.failure_of("ops", BERTH_SIMULATOR_FAILS_AFTER=300)
        self.assertRegex(said, r"FAIL  ops/fatal\n +call \d got no answer")
        self.assertRegex(said, r"\n2 passed, 1 failed\n$")

    def test_benchmark_times_berth_with_or_without_pytorch(self):
        done = self.check("--benchmark", "gpt/float32", **SIMULATOR_ENV)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\ngpt +float32 +eager +\d+\.\d\d ")

    def test_runs_pytorch_programs_where_there_is_pytorch(self):
        names = ["pytorch/writes_through_views", "pytorch/recurrent_layers", "pytorch/generation"]
        done = self.check(*names, python=environment("torch") / "bin/python", **SIMULATOR_ENV)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\ngeneration +ok\n  on cuda:0 .*\n3 passed")
        self.assertIn("lacks torch", self.check("pytorch", **SIMULATOR_ENV).stdout)

    def test_finds_the_libraries_of_pip_packages(self):
        site = self.home / "site-packages"
        self.addCleanup(shutil.rmtree, site)
        for name in set((self.bundle / "cuda-libraries.txt").read_text().split()):
            directory = site / "nvidia" / ("cudnn" if "cudnn" in name else "cu13") / "lib"
            directory.mkdir(parents=True, exist_ok=True)
            (directory / name).symlink_to(environment("build") / "lib" / name)
        searched = output_of(
            sys.executable,
            "-Bc",
            f"import sys; sys.path += {[str(self.bundle), str(site)]}\n"
            "import check, rig; print(rig.library_path(check.BUNDLE))",
        )
        self.assertIn(f"{site}/nvidia/cu13/lib:{site}/nvidia/cudnn/lib", searched)
        # The real plug-in loads and asks the driver, which is absent or has no such card.
        done = self.check("--gpu", "999", PYTHONPATH=site)
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "No usable GPU: .*NVIDIA driver")


if __name__ == "__main__":
    unit.main()
