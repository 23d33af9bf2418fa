"""`berth serve --http`: health, metrics and the live page. Needs TensorFlow 2."""

import json
import ssl
import unittest
import urllib.error
import urllib.request

from tests.harness import unit
from tests.harness.browser import open_page
from tests.harness.lab import Lab, reload
from tests.harness.server import Server
from tests.harness.tf1 import tf

tf.disable_v2_behavior()
USER = '<img src=x onerror=alert(1)>"\\'
LABEL = 'user="<img src=x onerror=alert(1)>\\"\\\\"'
NODE = "</script><img src=y>"


def get(url, token="", certificate=None, **headers):
    """The status and the text."""
    if token:
        headers["Authorization"] = "Bearer " + token
    https = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), https)
    try:
        with opener.open(urllib.request.Request(url, headers=headers), timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class WithUsers(unittest.TestCase):
    def setUp(self):
        self.lab = self.enterContext(Lab())
        self.owner = self.lab.add_user(USER)
        self.other = self.lab.add_user("bob")
        self.monitor = self.lab.add_user("prometheus", role="monitor")
        flags = "--http", "127.0.0.1:0", "--memory-limit", "16MiB", "--host-memory-limit", "0"
        self.server = self.enterContext(self.lab.serve(*flags))
        relay = self.enterContext(self.lab.connect(self.server.target, self.owner))
        self.enterContext(tf.Graph().as_default())
        # Python refuses markup in a node's name, but not in the name of its variable.
        weights = tf.raw_ops.VariableV2(shape=[2**18], dtype=tf.float32, shared_name=NODE)
        config = tf.ConfigProto(device_count={"berth.state=<b>state</b>": 1})
        self.session = self.enterContext(tf.Session(relay.target, config=config))
        self.session.run(tf.raw_ops.Assign(ref=weights, value=tf.random_normal([2**18])).op)

    def get(self, path, token=""):
        return get(self.server.pages + path, token, self.lab.certificate)

    def metrics(self, token):
        lines = self.get("/metrics", token)[1].splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def open(self, token):
        url = self.server.pages.replace("//", f"//me:{token}@")
        return open_page(url, "--ignore-certificate-errors", seconds=5)

    def test_only_health_needs_no_token(self):
        self.assertEqual(self.get("/healthz"), (200, "serving\n"))
        for path in "/", "/metrics", "/status.json":
            self.assertEqual([self.get(path, token)[0] for token in ("", "berth_0")], [401, 401])
            self.assertEqual(self.get(path, self.other)[0], 200)
            self.assertNotIn("img src", self.get(path, self.other)[1])
        self.assertEqual(self.get("/absent", self.other)[0], 404)

    def test_metrics(self):
        with self.assertRaises(tf.errors.ResourceExhaustedError):
            self.session.run(tf.sort(tf.random_normal([2**23])))
        self.lab.config.write_text("broken")
        reload(self.server)
        metrics = self.metrics(self.monitor)
        expected = {
            f'berth_memory_bytes{{{LABEL},kind="variable"}}': 2**20,
            f"berth_sessions{{{LABEL}}}": 1,
            'berth_sessions{user="bob"}': 0,
            f'berth_steps_total{{{LABEL},outcome="ok"}}': 1,
            f'berth_steps_total{{{LABEL},outcome="failed"}}': 1,
            f'berth_step_seconds_bucket{{{LABEL},le="+Inf"}}': 2,
            f"berth_queue_wait_seconds_count{{{LABEL}}}": 2,
            "berth_memory_limit_bytes": 2**24,
            "berth_refusals_total": 1,
            "berth_evictions_total": 0,
            "berth_compactions_total": 0,
            "berth_healthy": 1,
            "berth_reload_ok": 0,
        }
        self.assertEqual({name: metrics[name] for name in expected}, expected)
        self.assertGreater(metrics[f"berth_device_seconds_total{{{LABEL}}}"], 0)
        self.assertEqual(self.metrics(self.other)["berth_memory_in_use_bytes"] // 2**20, 1)

    def test_markup_in_names_stays_text(self):
        page = self.open(self.owner)
        for text in USER, "<b>state</b>", "session 1", "As of":
            self.assertIn(text, page.text)
        self.assertTrue(any(NODE in (each.get("data-tip") or "") for each in page.attributes))
        self.assertFalse({"img", "b"} & set(page.tags))

    def test_the_page_shows_others_as_a_total(self):
        page = self.open(self.other)
        for text in "No sessions.", "other users", "1.00 MiB":
            self.assertIn(text, page.text)
        self.assertNotIn("<img", page.text + str(page.attributes))


class WithoutUsers(unittest.TestCase):
    def test_pages_are_open_but_not_to_another_sites_name(self):
        with Server("--device", "cpu", "--http", "127.0.0.1:0") as server:
            self.assertEqual(json.loads(get(server.pages + "/status.json")[1])["sessions"], [])
            self.assertEqual(get(server.pages, Host="localhost:8080")[0], 200)
            self.assertEqual(get(server.pages, Host="elsewhere.example")[0], 403)


if __name__ == "__main__":
    unit.main()
