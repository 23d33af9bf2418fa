"""Runs the batch script as Slurm would, without Slurm, and follows what it prints."""

import os
import signal
import tomllib
import unittest

from tests.deploy.rig import DEPLOY, PATIENCE, XOR, Rig
from tests.harness import unit

SCRIPT = DEPLOY / "slurm/berth.sbatch"
JOB = {"SLURM_JOB_ID": "42", "BERTH_DEVICE": "cpu", "BERTH_HOST": "127.0.0.1"}


class SlurmTest(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())
        self.project = self.rig.dir / 'my "project" \\ 1'
        self.project.mkdir()
        self.rig.env["HOME"] = self.project  # Jobs are often submitted from there.

    def leftovers(self):
        return [*self.project.glob(".berth/*"), *self.rig.dir.glob("tmp/*")]

    def test_serves_its_owner_until_it_is_cancelled(self):
        rig = self.rig
        job = rig.start(SCRIPT, "--memory-limit", "123MiB", cwd=self.project, **JOB)
        source = rig.printed(r"(source .*)\n", job)

        def after_source(command):
            return rig.attempt("bash", "-c", f"{source} && {command}")

        done = after_source(f"berth run '{XOR}' --init --fetch loss && berth memory")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("123.00 MiB", done.stdout)
        refused = after_source("BERTH_TOKEN= berth sessions")
        self.assertNotEqual(refused.returncode, 0)
        self.assertIn("token", refused.stderr)
        self.assertNotIn(after_source('echo -n "$BERTH_TOKEN"').stdout, rig.log(job))
        self.assertEqual([path.stat().st_mode & 0o777 for path in self.leftovers()], [0o700] * 2)
        (config,) = rig.dir.glob("tmp/*/berth.toml")
        owner = tomllib.loads(config.read_text())["users"]["owner"]
        self.assertEqual(owner["storage"], [str(self.project)])

        os.killpg(job.pid, signal.SIGTERM)
        self.assertEqual(job.wait(PATIENCE), 0, rig.log(job))
        self.assertEqual(self.leftovers(), [])

    def test_a_mistake_fails_the_job_and_is_named(self):
        job = JOB | {"BERTH_STORAGE": self.project}
        mistakes = [
            (job | {"SLURM_JOB_ID": ""}, [], "submit it with sbatch"),
            (job | {"BERTH_STORAGE": "missing"}, [], "BERTH_STORAGE"),
            (job, ["--memory-limit", "plenty"], "plenty"),
        ]
        for env, flags, cause in mistakes:
            done = self.rig.attempt(SCRIPT, *flags, **env)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(cause, done.stderr)
            self.assertEqual(self.leftovers(), [])


if __name__ == "__main__":
    unit.main()
