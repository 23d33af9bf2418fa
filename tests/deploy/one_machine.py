"""make-secrets, the systemd unit's command and the compose file, with no systemd and no Docker."""

import json
import re
import shlex
import unittest
from pathlib import Path

import yaml

from tests.deploy import image
from tests.deploy.rig import DEPLOY, XOR, Rig, free_ports
from tests.harness import unit
from tests.harness.server import ROOT

COMPOSE = "docker-compose", "--file", DEPLOY / "docker/compose.yaml", "config", "--format=json"


class OneMachineTest(unittest.TestCase):
    def setUp(self):
        self.rig = self.enterContext(Rig())

    def test_secrets_are_private_and_name_the_hosts(self):
        rig = self.rig
        rig.run(DEPLOY / "make-secrets", "new/my secrets", "*.berth.svc", "127.0.0.1", "::1")
        made = rig.dir / "new/my secrets"
        self.assertEqual(made.stat().st_mode & 0o777, 0o700)
        self.assertEqual({path.stat().st_mode & 0o004 for path in made.rglob("*")}, {0o004})
        self.assertIn(
            "DNS:*.berth.svc, IP Address:127.0.0.1, IP Address:0:0:0:0:0:0:0:1",
            rig.run("openssl", "x509", "-noout", "-text", "-in", made / "server/tls.crt"),
        )

    def test_make_secrets_names_a_mistake_and_leaves_nothing(self):
        mistakes = {
            ("secrets",): "usage: make-secrets",
            ("secrets", "gpu1:2222"): "leave out any scheme and port",
            ("secrets", "a,b"): '"a,b" is not',
            ("secrets", "127.0.0.256"): "127.0.0.256",
            ("bin", "gpu1"): "bin exists already",
        }
        for arguments, cause in mistakes.items():
            done = self.rig.attempt(DEPLOY / "make-secrets", *arguments)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(cause, done.stderr)
            self.assertEqual({path.name for path in self.rig.dir.iterdir()}, {"bin", "tmp"})

    def test_the_command_of_the_unit_serves(self):
        rig = self.rig
        text = (DEPLOY / "systemd/berth@.service").read_text().replace("\\\n", "")
        text = text.replace("%i", "0").replace("%S", str(rig.dir / "state"))
        (rig.dir / "state/berth").mkdir(parents=True)
        settings = shlex.split(" ".join(re.findall(r"^Environment=(BERTH.*)", text, re.M)))
        port, pages = map(str, free_ports(2))
        env = dict(setting.split("=") for setting in settings)
        env |= {"BERTH_DEVICE": "cpu", "BERTH_PORT": port, "BERTH_HTTP_PORT": pages}
        command = re.search(r"^ExecStart=/opt/berth/bin/(.*)", text, re.M)[1]
        server = rig.start("sh", "-uc", "exec " + command, **env)
        self.assertEqual(rig.printed(r"pages on http://127.0.0.1:(\d+)\S*\n", server), pages)
        rig.run("berth", "run", XOR, "--init", "--fetch=loss", f"--server=127.0.0.1:{port}")

    def test_the_parts_of_the_compose_file_agree(self):
        rig = self.rig
        rig.make_secrets()
        project = json.loads(rig.run(*COMPOSE, BERTH_SECRETS=rig.secrets, BERTH_GPU="3"))
        berth = project["services"]["berth"]
        self.assertEqual(Path(berth["build"]["context"]), ROOT)
        self.assertTrue((ROOT / berth["build"]["dockerfile"]).is_file())
        (card,) = berth["deploy"]["resources"]["reservations"]["devices"]
        self.assertEqual(card["device_ids"], ["3"])
        listened = re.findall(r"0\.0\.0\.0:(\d+)", " ".join(image.default_arguments()))
        self.assertEqual([str(port["target"]) for port in berth["ports"]], listened)

        def seen_by(name):
            service = project["services"][name]
            mounts = {v["target"]: v["source"] for v in service["volumes"] if v["type"] == "bind"}
            for secret in service.get("secrets", []):
                mounts[secret["target"]] = project["secrets"][secret["source"]]["file"]
            return {target: Path(source) for target, source in mounts.items()}

        self.assertEqual(seen_by("berth")["/etc/berth"], rig.secrets / "server")
        prometheus, grafana = seen_by("prometheus"), seen_by("grafana")
        for source in *prometheus.values(), *grafana.values():
            self.assertTrue(source.is_file(), source)
        config = yaml.safe_load(prometheus["/etc/prometheus/prometheus.yml"].read_text())
        (job,) = config["scrape_configs"]
        self.assertIn("/etc/prometheus/" + config["rule_files"][0], prometheus)
        self.assertIn(job["authorization"]["credentials_file"], prometheus)
        self.assertIn(job["tls_config"]["ca_file"], prometheus)
        for value in project["services"]["grafana"]["environment"].values():
            self.assertEqual(value.startswith("/"), value in grafana, value)

    def test_the_image_installs_what_the_doctor_names(self):
        def packages(path):
            return re.findall(r"nvidia-cu[\w=.*-]+", path.read_text())

        doctor = packages(ROOT / "client/doctor/library_findings.cc")
        self.assertTrue(doctor)
        self.assertEqual(packages(DEPLOY / "docker/Dockerfile"), doctor)

    def test_compose_asks_for_the_secrets(self):
        done = self.rig.attempt(*COMPOSE)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("make-secrets", done.stderr)


if __name__ == "__main__":
    unit.main()
