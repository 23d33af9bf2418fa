"""Kubernetes's real control plane on loopback. It has no nodes, so its pods never start."""

import json
import secrets
import ssl
import urllib.request

from tests.deploy.rig import free_ports


class Cluster:
    """etcd, the API server and the StatefulSet controller, which the rig's KUBECONFIG names."""

    def __init__(self, rig):
        client, peer, self.url = (f"127.0.0.1:{port}" for port in free_ports(3))
        self.token = secrets.token_hex()
        rig.run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=cluster"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "api.key", "-out", "api.crt"),
        )
        trust = ssl.create_default_context(cafile=rig.dir / "api.crt")
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        (rig.dir / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self._write_kubeconfig(rig)
        rig.start(
            "etcd",
            f"--listen-client-urls=http://{client}",
            f"--advertise-client-urls=http://{client}",
            f"--listen-peer-urls=http://{peer}",
            f"--initial-advertise-peer-urls=http://{peer}",
            f"--initial-cluster=default=http://{peer}",
        )
        api_server = rig.start(
            "kube-apiserver",
            f"--etcd-servers=http://{client}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.url.split(':')[1]}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.1.0.0/24",
            "--tls-cert-file=api.crt",
            "--tls-private-key-file=api.key",
            "--token-auth-file=tokens.csv",
            "--anonymous-auth=false",
            "--service-account-issuer=cluster",
            "--service-account-key-file=api.key",
            "--service-account-signing-key-file=api.key",
        )
        rig.until(lambda: self._call("/readyz") == b"ok", api_server)
        self.controller = rig.start(
            "kube-controller-manager",
            "--kubeconfig=kubeconfig",
            "--controllers=statefulset-controller,serviceaccount-controller",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def _write_kubeconfig(self, rig):
        cluster = {"server": f"https://{self.url}", "certificate-authority": "api.crt"}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        rig.env["KUBECONFIG"].touch(0o600)
        rig.env["KUBECONFIG"].write_text(json.dumps(config))

    def _call(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(f"https://{self.url}{path}", data, headers)
        with self.opener.open(request, timeout=60) as response:
            return response.read()

    def add_namespace(self, name):
        """Adds one that refuses any pod below the "restricted" Pod Security Standard."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self._call("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})

    def objects(self, namespace, kind):
        listed = json.loads(self._call(f"/api/v1/namespaces/{namespace}/{kind}"))
        return {item["metadata"]["name"]: item for item in listed["items"]}
