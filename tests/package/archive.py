"""Makes the archive of tools/package, and uses it far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from tests.harness import unit
from tests.harness.server import ROOT, environment


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def pins_of(name):
    return dict(re.findall(r"- (\S+?)=(\S+)", (ROOT / f"tools/env/{name}.yml").read_text()))


class ArchiveTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="lab tools ")))
        cls.home = cls.home.resolve()
        fast = {**os.environ, "XZ_OPT": "-0T0"}
        output_of(ROOT / "tools/package", "b.tar.xz", cwd=cls.home, env=fast)
        output_of("tar", "xf", "b.tar.xz", cwd=cls.home)
        cls.package = (cls.home / "berth").rename(cls.home / "moved berth")
        cls.berth = cls.home / "link"
        cls.berth.symlink_to("moved berth/bin/berth")
        cls.build_env = environment("build")

        serve = [cls.berth, "serve", "--device", "cpu", "--listen", "127.0.0.1:0"]
        cls.server = cls.enterClassContext(
            subprocess.Popen(serve, env={}, cwd=cls.home, stdout=subprocess.PIPE, text=True)
        )
        cls.addClassCleanup(cls.server.kill)
        cls.target = cls.server.stdout.readline().split()[-1]
        cls.xor = cls.package / "examples/xor.pbtxt"

    def test_serves_with_an_empty_environment(self):
        train = [
            "--init",
            "--fetch",
            "loss",
            "--target",
            "train",
            "--steps",
            "500",
            "--every",
            "500",
        ]
        steps = output_of(self.berth, "run", self.xor, *train, "--server", self.target, env={})
        self.assertLess(float(steps.split()[-1]), 0.05)
        mapped = re.findall(r" (/.*\.so.*)", Path(f"/proc/{self.server.pid}/maps").read_text())
        foreign = {Path(path).name for path in mapped if not path.startswith(str(self.package))}
        glibc = r"(ld-linux.*|libc|libm|libdl|librt|libpthread|libresolv|libnss_\w+)\.so"
        self.assertEqual([name for name in foreign if not re.match(glibc, name)], [])

    def test_no_library_comes_from_the_build(self):
        linked = output_of("ldd", self.berth.resolve(), *self.package.glob("lib/libberth*.so.0"))
        self.assertNotIn("not found", linked)
        linked += output_of("ldd", self.package / "lib/libberth_cuda.so")
        self.assertNotIn(str(self.build_env), linked)

    def test_a_program_builds_against_it(self):
        compiler = shutil.which("g++") or self.build_env / "bin/x86_64-conda-linux-gnu-g++"
        manual = (self.package / "docs/install.md").read_text()
        command = re.search(r"^g\+\+ (.*?)\n(?! )", manual, re.M | re.S).group(1)
        env = {"PATH": "/usr/bin:/bin", "berth": self.package}
        output_of("bash", "-c", f'"$0" {command}', compiler, cwd=self.home, env=env)
        printed = output_of(self.home / "client", self.target, self.xor, env={})
        answers = [round(float(word)) for word in printed.split("= ")[-1].split()]
        self.assertEqual(answers, [0, 1, 1, 0])

    def test_the_protos_are_whole(self):
        protos = [path.relative_to(self.package) for path in self.package.glob("proto/**/*.proto")]
        self.assertIn(Path("proto/berth/v1/service.proto"), protos)
        output_of(self.build_env / "bin/protoc", "-o", self.home / "set", *protos, cwd=self.package)

    def test_takes_nvidias_libraries_from_its_cuda_directory(self):
        directory = self.package / "cuda/nvidia/cu13/lib"
        directory.mkdir(parents=True)
        self.addCleanup(shutil.rmtree, self.package / "cuda")
        needed = (self.package / "cuda-libraries.txt").read_text().split()
        for name in [*needed, "libcudnn_graph.so.9"]:
            (directory / name).symlink_to(self.build_env / "lib" / name)
        done = subprocess.run([self.berth, "doctor", "--json"], env={}, stdout=subprocess.PIPE)
        found = {(f["level"], f["text"]) for f in json.loads(done.stdout)["findings"]}
        self.assertLessEqual({("ok", str(directory / name)) for name in needed}, found)
        self.assertIn(("ok", f"{self.package}/bin/../lib/libberth_cuda.so"), found)

    def test_names_its_licences_and_ships_nothing_for_tests(self):
        licences = (self.package / "licenses/packages.txt").read_text()
        for name in ["libgrpc", "onednn", "libstdcxx", "cli11"]:
            self.assertRegex(licences, rf"(?m)^{name} \S+: \S")
        self.assertEqual(
            [*self.package.glob("lib/*simulator*"), *self.package.glob("lib/*gtest*")], []
        )
        self.assertNotIn(b"CUDA simulator", (self.package / "lib/libberth_cuda.so").read_bytes())

    def test_refuses_a_wrong_name_before_it_builds(self):
        done = subprocess.run([ROOT / "tools/package", self.home / "b.zip"], capture_output=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"must end in .tar.xz", done.stderr)

    def test_the_cuda_12_plugin_would_share_the_servers_libraries(self):
        for name in ["libabseil", "libprotobuf", "sysroot_linux-64"]:
            self.assertEqual(pins_of("cuda12")[name], pins_of("build")[name])


if __name__ == "__main__":
    unit.main()
