"""Installs the chart in a real control plane, and runs a pod's arguments as a real server."""

import json
import unittest

import grpc

from tests.deploy import image
from tests.deploy.cluster import Cluster
from tests.deploy.rig import DEPLOY, PATIENCE, Rig
from tests.harness import unit

CHART = DEPLOY / "helm/berth"
SERVING = b"\x08\x01"  # A HealthCheckResponse.


def by_name(items):
    return {item["name"]: item for item in items}


def selected(service, pods):
    wanted = service["spec"]["selector"].items()
    return [name for name, pod in pods.items() if wanted <= pod["metadata"]["labels"].items()]


def secret_files(pod):
    """The Secret that each file of /etc/berth comes from."""
    sources = by_name(pod["volumes"])["secrets"]["projected"]["sources"]
    return {i["path"]: s["secret"]["name"] for s in sources for i in s["secret"]["items"]}


class HelmTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.rig = cls.enterClassContext(Rig())
        cls.cluster = Cluster(cls.rig)

    def helm(self, action, namespace, **values):
        (self.rig.dir / "values.json").write_text(json.dumps({"image": "berth:1"} | values))
        return self.rig.run("helm", action, "lab", CHART, "-n", namespace, "-f", "values.json")

    def pods(self, namespace, count):
        def all_of_them():
            pods = self.cluster.objects(namespace, "pods")
            return len(pods) == count and pods

        return self.rig.until(all_of_them, self.cluster.controller)

    def install(self, namespace, **values):
        self.cluster.add_namespace(namespace)
        self.notes = self.helm("install", namespace, **values)
        return self.pods(namespace, values.get("replicas", 1))

    def test_each_pod_has_a_gpu_a_name_and_a_volume(self):
        pods = self.install("two", replicas=2)
        services = self.cluster.objects("two", "services")
        self.assertEqual(list(services), ["lab"])
        self.assertEqual(services["lab"]["spec"]["clusterIP"], "None")
        self.assertEqual(selected(services["lab"], pods), ["lab-0", "lab-1"])
        claims = self.cluster.objects("two", "persistentvolumeclaims")
        self.assertEqual(list(claims), ["checkpoints-lab-0", "checkpoints-lab-1"])
        addresses = []
        for pod in pods.values():
            spec = pod["spec"]
            self.assertEqual(spec["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], "1")
            user = "{runAsUser}:{runAsGroup}".format(**spec["securityContext"])
            self.assertEqual(user, image.instruction("USER"))
            addresses.append(f"grpcs://{spec['hostname']}.{spec['subdomain']}.two.svc:2222")
        self.assertIn(f"BERTH_SERVER={','.join(addresses)}\n", self.notes)

    def test_an_upgrade_leaves_running_pods_alone(self):
        self.install("upgraded")
        self.helm("upgrade", "upgraded", image="berth:2", replicas=2)
        pods = self.pods("upgraded", 2).values()
        self.assertEqual(
            [p["spec"]["containers"][0]["image"] for p in pods], ["berth:1", "berth:2"]
        )

    def test_the_options(self):
        pods = self.install(
            "options",
            replicas=2,
            secret="people",
            tlsSecret="renewed",
            expose="NodePort",
            drainSeconds=60,
            extraArgs=["--memory-limit", "4 GB"],
            storage={"existingClaim": "shared", "path": "/data"},
            resources={"limits": {"nvidia.com/gpu": 4}},
            nodeSelector={"card": "a100"},
            imagePullSecrets=[{"name": "registry"}],
        )
        services = self.cluster.objects("options", "services")
        for name in pods:
            self.assertEqual(services[name]["spec"]["type"], "NodePort")
            self.assertEqual(selected(services[name], pods), [name])
        self.assertEqual(self.cluster.objects("options", "persistentvolumeclaims"), {})
        pod = pods["lab-1"]["spec"]
        (container,) = pod["containers"]
        self.assertEqual(
            container["args"][-4:],
            ["--storage=/data", "--drain-timeout=60s", "--memory-limit", "4 GB"],
        )
        self.assertGreater(pod["terminationGracePeriodSeconds"], 60)
        self.assertEqual(container["resources"]["limits"]["nvidia.com/gpu"], "1")
        self.assertEqual(by_name(container["volumeMounts"])["checkpoints"]["mountPath"], "/data")
        claim = by_name(pod["volumes"])["checkpoints"]["persistentVolumeClaim"]
        self.assertEqual(claim, {"claimName": "shared"})
        self.assertEqual(
            secret_files(pod), {"berth.toml": "people", "tls.crt": "renewed", "tls.key": "renewed"}
        )
        self.assertEqual(pod["nodeSelector"], {"card": "a100"})
        self.assertEqual(pod["imagePullSecrets"], [{"name": "registry"}])

    def test_a_pod_would_serve_and_pass_its_probes(self):
        pod = self.install("served")["lab-0"]["spec"]
        (container,) = pod["containers"]
        rig = self.enterContext(Rig())
        rig.make_secrets()
        made = {path.name: "lab" for path in (rig.secrets / "server").iterdir()}
        self.assertEqual(secret_files(pod), made)
        self.assertEqual(by_name(container["volumeMounts"])["secrets"]["mountPath"], "/etc/berth")
        rig.serve(container["args"])
        ports = {port["name"]: rig.ports[port["containerPort"]] for port in container["ports"]}
        self.assertEqual(rig.address, f"grpcs://127.0.0.1:{ports['grpc']}")
        self.assertEqual(rig.pages, f"127.0.0.1:{ports['pages']}")
        rig.train()
        for probe in "startupProbe", "readinessProbe", "livenessProbe":
            address = f"127.0.0.1:{rig.ports[container[probe]['grpc']['port']]}"
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                check = channel.unary_unary("/grpc.health.v1.Health/Check")
                self.assertEqual(check(b"", timeout=PATIENCE), SERVING)

    def test_a_slice_of_a_card_is_asked_for_alone(self):
        limits = {"nvidia.com/mig-2g.20gb": "1"}
        pod = self.install("sliced", resources={"limits": limits})["lab-0"]
        asked = pod["spec"]["containers"][0]["resources"]["limits"]
        self.assertEqual({name: n for name, n in asked.items() if "nvidia" in name}, limits)

    def test_mistakes_are_named(self):
        self.rig.run("helm", "lint", "--strict", CHART, "--set", "image=berth:1")
        mistakes = {
            "replicas=1": "set image to",
            "image=berth:1,replica=2": "replica",
            "image=berth:1,expose=Ingress": "LoadBalancer",
            "image=berth:1,storage.path=data": "/storage/path",
        }
        for values, cause in mistakes.items():
            done = self.rig.attempt("helm", "template", "lab", CHART, "--set", values)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unit.main()
