"""berth doctor and the search for CUDA libraries, on machines that are faked to be wrong."""

import json
import resource
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT, SIMULATOR_ENV, environment

GCC = environment("build") / "bin/x86_64-conda-linux-gnu-gcc"
COMPILE = [GCC, "-shared", "-fPIC", "-Wl,--no-as-needed"]
CUDA_12 = ["libcudart.so.12", "libcudnn.so.9"]
# No machine has these, so they are found only where a test puts them.
CUDA_99 = ["libcudart.so.99", "libnvrtc.so.99"]


class DoctorTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="it's [here] ")))
        (cls.home / "bin").mkdir()
        (cls.home / "fakes").mkdir()
        shutil.copy(ROOT / "out/bin/berth", cls.home / "bin")
        cls.fake("libcuda.so.1", cls.home / "driver")

    @classmethod
    def fake(cls, name, directory=None, links=()):
        path = cls.home / "fakes" / name
        if not path.exists():
            inputs = [Path(__file__).with_name("fake_nvidia.c"), *map(cls.fake, links)]
            subprocess.run([*COMPILE, f"-Wl,-soname,{name}", "-o", path, *inputs], check=True)
        if directory:
            directory.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, directory)
        return path

    def install(self, names, prefix, below="lib"):
        self.addCleanup(shutil.rmtree, self.home / prefix, ignore_errors=True)
        for name in names:
            self.fake(name, self.home / prefix / below)
        return self.home / prefix

    def berth(self, *arguments, links=None, limits=None, **env):
        """With the fake driver, and a plug-in that `links` those libraries or the simulator."""
        plugin = links and {"BERTH_CUDA_PLUGIN": self.fake(f"for-{links[0]}", links=links)}
        env = {
            "LD_LIBRARY_PATH": self.home / "driver",
            "BERTH_CACHE": self.home / "cache",
            "PATH": "/usr/bin:/bin",
            **(plugin or SIMULATOR_ENV),
            **env,
        }
        return subprocess.run(
            [self.home / "bin/berth", *arguments],
            env={name: str(value) for name, value in env.items()},
            preexec_fn=lambda: [resource.setrlimit(k, (n, n)) for k, n in (limits or {}).items()],
            capture_output=True,
            text=True,
        )

    def doctor(self, device="cuda:1", **settings):
        """A line for each finding."""
        done = self.berth("doctor", "--json", "--device", device, **settings)
        report = json.loads(done.stdout)
        levels = [finding["level"] for finding in report["findings"]]
        self.assertEqual(report["ready"], "error" not in levels)
        self.assertEqual(done.returncode, 0 if report["ready"] else 1)
        for finding in report["findings"]:
            self.assertEqual(bool(finding["fix"]), finding["level"] != "ok", finding)
        return "".join(
            "{level} {subject}: {text} => {fix}\n".format(**f) for f in report["findings"]
        )

    def test_a_sound_machine_runs_a_step_on_its_card(self):
        done = self.berth("doctor", FAKE_CARD_1=52)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn('cuda:0 is Card "0", compute capability 9.0, with 6.00 GiB\n', done.stdout)
        self.assertRegex(done.stdout, r"\nwarning +card +cuda:1 .*too old.*\n +fix +No build runs")
        self.assertRegex(done.stdout, r"\nok +trial step +ran on CUDA simulator")

    def test_the_cpu_needs_no_driver(self):
        report = self.doctor("cpu", FAKE_ERROR=999)
        self.assertIn("ok trial step: ran on", report)
        self.assertNotIn("driver", report)

    def test_a_driver_that_does_not_start(self):
        self.assertRegex(self.doctor(FAKE_ERROR=803), "error driver: .*803 => .*reboot")
        self.assertRegex(self.doctor(FAKE_ERROR=34), "error driver: .* => .*stub")
        hidden = self.doctor(FAKE_ERROR=100, CUDA_VISIBLE_DEVICES="7")
        self.assertRegex(hidden, 'error driver: sees no card, and CUDA_VISIBLE_DEVICES is "7"')

    def test_an_old_driver_or_card_is_sent_to_the_older_build(self):
        report = self.doctor(links=CUDA_99, FAKE_DRIVER=12040, FAKE_CARD_1=61)
        self.assertRegex(report, r"error driver: supports CUDA 12\.4, .* needs 99 => .*--cuda 12")
        self.assertRegex(report, r"error card: cuda:1 .* 6\.1.* => .*--cuda 12")

    def test_a_card_that_is_not_there(self):
        self.assertIn("error card: there is no cuda:2", self.doctor("cuda:2"))

    def test_a_plugin_that_is_absent_or_damaged(self):
        self.assertIn("error plug-in: there is no", self.doctor(BERTH_CUDA_PLUGIN=""))
        cut = self.home / "cut.so"
        cut.write_bytes(self.fake("libcuda.so.1").read_bytes()[:100])
        self.assertIn("error plug-in: cannot load", self.doctor(BERTH_CUDA_PLUGIN=cut))

    def test_all_missing_libraries_are_named(self):
        report = self.doctor(links=CUDA_99)
        self.assertRegex(
            report, "error library: .* libcudart.so.99, libnvrtc.so.99 => .*pip install"
        )
        target = report.split("--target ")[1].split(" 'nvidia")[0]
        as_read = subprocess.check_output(f"printf %s {target}", shell=True, text=True)
        self.assertEqual(as_read, str(self.home / "cuda"))
        refused = self.berth("serve", "--device", "cuda", "--listen", "127.0.0.1:0", links=CUDA_99)
        self.assertIn("lacks libcudart.so.99, libnvrtc.so.99; `berth doctor`", refused.stderr)

    def test_libraries_are_found_in_the_usual_places(self):
        for variable, below in [
            ("CUDA_HOME", "lib64"),
            ("CONDA_PREFIX", "lib"),
            ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu99/lib"),
            ("HOME", ".local/lib/python3.9/site-packages/nvidia/cuda_runtime/lib"),
        ]:
            prefix = self.install(CUDA_99, variable, below)
            report = self.doctor(links=CUDA_99, **{variable: prefix})
            self.assertIn(f"ok library: {prefix}/{below}/libnvrtc.so.99", report)
            self.assertIn("ok plug-in", report)

    def test_a_whole_set_of_libraries_beats_a_part(self):
        part, whole = self.install(CUDA_99[:1], "part"), self.install(CUDA_99, "whole")
        report = self.doctor(links=CUDA_99, CUDA_HOME=part, CONDA_PREFIX=whole)
        self.assertIn(f"ok library: {whole}/lib/libcudart.so.99", report)

    def test_a_cudnn_that_does_not_suit(self):
        self.install(CUDA_12, "cuda")
        self.assertRegex(self.doctor(links=CUDA_12), "error library: .* is incomplete")
        self.install(["libcudnn_graph.so.9"], "cuda")
        self.assertNotRegex(self.doctor(links=CUDA_12, FAKE_CARD_1=61), "error (library|card)")
        self.assertIn("is for CUDA 13, not 12", self.doctor(links=CUDA_12, FAKE_CUDNN_CUDA=13000))
        self.assertNotIn("error library", self.doctor(links=CUDA_12, FAKE_CUDNN=91700))
        report = self.doctor(links=CUDA_12, FAKE_CUDNN=91700, FAKE_CARD_1=70)
        self.assertRegex(report, r"error library: .* is cuDNN 9\.17.* => .*cu12==9\.10")

    def test_tight_limits(self):
        report = self.doctor(
            "cpu", limits={resource.RLIMIT_NOFILE: 64, resource.RLIMIT_AS: 2 << 30}
        )
        self.assertRegex(report, "warning open files: at most 64.* => .*ulimit -n")
        self.assertRegex(report, "warning address space: .* => .*ulimit -v")
        self.assertRegex(report, "error trial step: cannot reserve")

    def test_a_cache_that_cannot_be_written(self):
        report = self.doctor(links=CUDA_99, BERTH_CACHE=self.home / "bin/berth")
        self.assertIn("warning kernel cache: cannot use", report)

    def test_a_wrong_flag(self):
        done = self.berth("doctor", "--device", "tpu")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("must be auto, cpu", done.stderr)


if __name__ == "__main__":
    unit.main()
