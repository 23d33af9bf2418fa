"""How a scenario is declared, and what it knows about the server under test."""

import collections
import concurrent.futures
import contextlib
import glob
import pathlib
import re
import time
import uuid

import grpc
import numpy as np
import tensorflow.compat.v1 as tf

HERE = pathlib.Path(__file__).resolve().parents[1]
MIB = 2**20
CAP_MIB = 3072  # A server or a client that grows past this is stopped.
SLACK_MIB = (
    64  # What a server may add to its starting size outside its limits: code, threads, messages.
)
SCENARIOS = []
Scenario = collections.namedtuple("Scenario", "run seconds limit host_limit idle_timeout")
background = concurrent.futures.ThreadPoolExecutor(64).submit
errors = tf.errors
tf.logging.set_verbosity(tf.logging.ERROR)
tf.disable_v2_behavior()


class Failure(Exception):
    pass


def scenario(seconds=30, limit=None, host_limit=0, idle_timeout=None, into=SCENARIOS):
    """Limits are in MiB. With `limit` and no `host_limit`, eviction is off."""

    def register(run):
        into.append(Scenario(run, seconds, limit, host_limit, idle_timeout))
        return run

    return register


def require(condition, complaint):
    if not condition:
        raise Failure(complaint)


def require_equal(what, got, want):
    require(
        np.array_equal(got, want),
        "%s is %s, not %s" % (what, np.ravel(got)[:4], np.ravel(want)[:4]),
    )


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if condition():
            return True
        time.sleep(0.05)
    return False


def error_of(function, *args):
    """The TensorFlow error that the call raises, or None."""
    try:
        function(*args)
    except errors.OpError as error:
        return error
    return None


def status(path, key):
    """One field of a status file under /proc, or "" once the process or thread is gone."""
    with contextlib.suppress(OSError):
        return "".join(re.findall(r"^%s:\s+(\S+)" % key, pathlib.Path(path).read_text(), re.M))
    return ""


def resident_mib(pid, key="VmRSS"):
    return int(status("/proc/%d/status" % pid, key) or 0) / 1024


@contextlib.contextmanager
def new_graph():
    """A default graph with its own container, so that no server confuses it with another."""
    with tf.Graph().as_default(), tf.container("f" + uuid.uuid4().hex):
        yield


class Server:
    """What a scenario knows about the server under test."""

    def __init__(self, target, pid=None, scratch=None, case=None, link=None):
        self.target, self.pid, self.scratch, self.case, self._link = (
            target,
            pid,
            scratch,
            case,
            link,
        )
        self.storage = scratch and scratch / "storage"
        self.baseline = None

    def session(self, **config):
        return tf.Session(self.target, config=tf.ConfigProto(**config))

    def start(self, **config):
        """A session with all variables initialized."""
        session = self.session(**config)
        session.run(tf.global_variables_initializer())
        return session

    def note(self, stage):
        """Names what comes next, for the report if it fails, hangs or kills the server."""
        self._link.send(("stage", stage))

    def growth(self, key="VmRSS"):
        return resident_mib(self.pid, key) - self.baseline

    def busy(self):
        """Whether some thread of the server wants a core during much of the next half second."""
        hits = 0
        for _ in range(25):
            hits += any(
                status(path, "State") == "R"
                for path in glob.glob("/proc/%d/task/*/status" % self.pid)
            )
            time.sleep(0.02)
        return hits > 6

    def require_idle(self):
        require(eventually(lambda: not self.busy(), 5), "the server keeps computing")

    def require_memory_back(self):
        require(
            eventually(lambda: self.growth() < SLACK_MIB),
            "the server still holds %d MiB" % self.growth(),
        )

    def require_within_limits(self):
        peak, allowed = self.growth("VmHWM"), self.case.limit + self.case.host_limit
        require(
            peak <= allowed + SLACK_MIB,
            "the server grew by %d MiB under limits of %d MiB" % (peak, allowed),
        )


def describe(error):
    if isinstance(error, grpc.RpcError):
        return "%s: %s" % (error.code().name, error.details())
    if isinstance(error, Failure):
        return str(error)
    return "%s: %s" % (type(error).__name__, getattr(error.__context__ or error, "message", error))
