"""A real Prometheus scrapes a real server over TLS, and runs every alert and dashboard query."""

import json
import math
import re
import signal
import ssl
import unittest
import urllib.parse
import urllib.request

import yaml

from tests.deploy import image
from tests.deploy.rig import DEPLOY, XOR, Rig, free_ports, replaced
from tests.harness import unit

MONITORING = DEPLOY / "monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
PANEL_QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]


def fetch(url, headers=None, context=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    request = urllib.request.Request(url, headers=headers or {})
    return urllib.request.build_opener(*handlers).open(request, timeout=60)


class MonitoringTest(unittest.TestCase):
    def setUp(self):
        rig = self.rig = self.enterContext(Rig())
        rig.make_secrets()
        self.server = rig.serve(image.default_arguments())
        changes = {
            "15s": "1s",
            "[alerts.yml]": f"[{MONITORING}/alerts.yml]",
            "/run/secrets/monitor.token": rig.secrets / "monitor.token",
            "/run/secrets/tls.crt": rig.secrets / "server/tls.crt",
            "berth:2223": rig.pages,
        }
        config = replaced((MONITORING / "prometheus.yml").read_text(), changes)
        (rig.dir / "prometheus.yml").write_text(config)
        self.address = f"127.0.0.1:{free_ports(1)[0]}"
        self.prometheus = rig.start("prometheus", "--web.listen-address", self.address)
        self.moment = ""  # When queries are evaluated; by default, now.
        self.until(lambda: self.values("up == 1"))

    def until(self, probe):
        return self.rig.until(probe, self.prometheus)

    def api(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with fetch(url) as response:
            return json.load(response)["data"]

    def values(self, query):
        results = self.api("query", query=query, time=self.moment)["result"]
        return [value for each in results if not math.isnan(value := float(each["value"][1]))]

    def panel(self, query, user="ada"):
        """What Grafana would get with this server and `user` chosen."""
        variables = {"$server": self.rig.pages, "$user": user, "$__rate_interval": "10m"}
        for name, value in variables.items():
            query = query.replace(name, value)
        return self.values(query)

    def alerts(self):
        return {alert["labels"]["alertname"] for alert in self.api("alerts")["alerts"]}

    def test_every_query_has_data(self):
        rig = self.rig
        # Its session stays open, and its counters grow between scrapes.
        busy = rig.start(
            *("berth", "run", XOR, "--init", "--target", "train", "--steps", "1000000000"),
            BERTH_SERVER=rig.address,
            BERTH_TOKEN=rig.token,
            BERTH_CA=rig.secrets / "server/tls.crt",
        )
        rig.until(lambda: self.values('rate(berth_steps_total{user="ada"}[10m]) > 0'), busy)
        # On a busy machine a later scrape may time out, and end every series.
        (self.moment,) = self.until(lambda: self.values("timestamp(berth_healthy)"))
        rig.stop(busy)

        expressions = PANEL_QUERIES + [rule["expr"] for rule in RULES]
        named = set(re.findall(r"berth_\w+", " ".join(expressions)))
        self.assertEqual(named - set(self.api("label/__name__/values")), set())
        for query in PANEL_QUERIES:
            with self.subTest(query):
                self.assertEqual(bool(self.panel(query)), not query.startswith("ALERTS"))
        sessions = next(query for query in PANEL_QUERIES if "berth_sessions" in query)
        self.assertEqual((self.panel(sessions), self.panel(sessions, "nobody")), ([1], [0]))
        for variable in DASHBOARD["templating"]["list"][1:]:
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            choices = self.api(f"label/{label}/values", **{"match[]": series})
            self.assertIn({"server": rig.pages, "user": "ada"}[variable["name"]], choices)
        for rule in RULES:
            with self.subTest(rule["alert"]):
                measured = re.fullmatch(r"(.*) (==|<|>) [\d.* ]+", rule["expr"])[1]
                self.assertTrue(self.values(measured))
        # A quantile never exceeds the last finite bucket, and BerthLongQueue looks for over 1 s.
        bounds = self.api("label/le/values", **{"match[]": "berth_queue_wait_seconds_bucket"})
        self.assertTrue([bound for bound in bounds if 1 < float(bound) < math.inf])

        # Prometheus 3, which the compose file runs, refuses a page without this type.
        token = (rig.secrets / "monitor.token").read_text().strip()
        trust = ssl.create_default_context(cafile=rig.secrets / "server/tls.crt")
        url = f"https://{rig.pages}/metrics"
        with fetch(url, {"Authorization": f"Bearer {token}"}, trust) as response:
            self.assertEqual(response.headers.get_content_type(), "text/plain")

    def test_faults_raise_their_alerts(self):
        rig, files = self.rig, self.rig.secrets / "server"
        self.until(
            lambda: all(r["health"] == "ok" for r in self.api("rules")["groups"][0]["rules"])
        )
        self.until(lambda: not self.alerts())

        config = (files / "berth.toml").read_text()
        (files / "berth.toml").write_text("[users.ada")
        self.server.send_signal(signal.SIGHUP)
        self.until(lambda: self.alerts() == {"BerthReloadFailed"})

        (files / "berth.toml").write_text(config)
        rig.run(
            *("openssl", "x509", "-days", "13", "-key", files / "tls.key"),
            *("-in", files / "tls.crt", "-out", files / "short.crt"),
        )
        (files / "short.crt").replace(files / "tls.crt")
        self.server.send_signal(signal.SIGHUP)
        self.until(lambda: self.alerts() == {"BerthCertificateExpiring"})
        (shown,) = (query for query in PANEL_QUERIES if query.startswith("ALERTS"))
        self.until(lambda: self.panel(shown) == [1])

        rig.stop(self.server)
        self.until(lambda: self.alerts() == {"BerthDown"})


if __name__ == "__main__":
    unit.main()
