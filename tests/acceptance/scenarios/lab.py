"""Further servers, with users or under limits, and loads for them.

They need `unshare -rm` and `prlimit`. A container is a mount namespace whose /sys/fs/cgroup states
a limit that nothing enforces: a server that passes it would have been killed.
"""

import contextlib
import functools
import os
import pathlib
import re
import subprocess
import tempfile
import time

import numpy as np
import tensorflow.compat.v1 as tf

from scenarios.harness import (
    MIB,
    Server,
    background,
    errors,
    eventually,
    new_graph,
    require,
    resident_mib,
)

CONTAINER_MIB = 512


def berth(server):
    """The command that started the server, without `serve` and its flags."""
    words = pathlib.Path("/proc/%d/cmdline" % server.pid).read_text().split("\0")
    return words[: words.index("serve")]


class Lab(Server):
    """A server or a relay that ends with the scenario. `wrapper` is a command that execs it."""

    sessions = []  # A session that is collected after its server has gone would wait for it.

    def __init__(self, server, *flags, users=(), wrapper=(), like=None, verb=None, **popen):
        """With `like`, it takes over the address and the files of a server that has ended."""
        scratch = like.scratch if like else pathlib.Path(tempfile.mkdtemp(dir=server.scratch))
        (scratch / "storage").mkdir(exist_ok=True)
        self.config, self.log, self.tokens = scratch / "berth.toml", scratch / "log", {}
        for user in users:
            said = subprocess.check_output(
                [*berth(server), "token", "add", user, "--config", self.config],
                text=True,
                stderr=subprocess.DEVNULL,
            )
            self.tokens[user] = re.search(r"berth_\w+", said).group()
        words = verb or ["serve", "--device", "cpu", "--storage", scratch / "storage"]
        words += ["--listen", like.address if like else "127.0.0.1:0", *flags] + [
            "--config",
            self.config,
        ] * bool(users)
        self.process = subprocess.Popen(
            [*wrapper, *berth(server), *words],
            stdout=subprocess.PIPE,
            text=True,
            **{"stderr": self.log.open("a"), **popen},
        )
        found = re.search(r"grpc://(127\.0\.0\.1:\d+)", self.process.stdout.readline())
        require(found, "a further server did not start: " + self.log.read_text())
        super().__init__(found.group(), self.process.pid, scratch, server.case, server._link)
        self.address, self.baseline = found.group(1), resident_mib(self.pid)

    def session(self, user=None, **config):
        if user:
            config["device_count"] = {"berth.token=" + self.tokens[user]: 1}
        self.sessions.append(super().session(**config))
        return self.sessions[-1]

    def require_within_container(self):
        peak = resident_mib(self.pid, "VmHWM")
        require(
            peak <= CONTAINER_MIB,
            "the server took %d MiB in a container of %d MiB" % (peak, CONTAINER_MIB),
        )


def in_namespace(script):
    return ["unshare", "-rm", "sh", "-c", script + ' && exec "$@"', "sh"]


def control_group(files):
    writes = "".join(" && echo %s > %s" % (text, name) for name, text in files.items())
    return in_namespace(
        "mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup && mkdir cpu memory%s)" % writes
    )


CONTAINER = control_group(
    {"memory.max": CONTAINER_MIB * MIB, "memory/memory.limit_in_bytes": CONTAINER_MIB * MIB}
)


def has_room(function, *args):
    """Whether the call succeeds. It may be refused for lack of memory, and for nothing else."""
    try:
        function(*args)
    except errors.ResourceExhaustedError:
        return False
    return True


def next_of(dataset):
    return tf.data.make_one_shot_iterator(dataset).get_next()


def all_of(session, element):
    values = []
    with contextlib.suppress(errors.OutOfRangeError):
        while len(values) < 1000:
            values.append(session.run(element))
    return values


def shuffled(mib):
    """An element, for which a shuffle buffer must hold `mib`."""
    return next_of(tf.data.Dataset.range(mib).map(lambda i: tf.fill([MIB // 8], i)).shuffle(10**6))[
        0
    ]


def small_job(lab, user=None):
    """A function that runs a tiny step of a session of its own, and returns how many it has run."""
    with new_graph():
        count = tf.assign_add(tf.Variable(0), 1)
        return functools.partial(lab.start(user=user).run, count)


def save_and_restore(session, prefix):
    """Two functions, for all variables, that touch no file on the client's side."""
    saver = tf.train.Saver().saver_def
    return [
        functools.partial(session.run, name, {saver.filename_tensor_name: str(prefix)})
        for name in (saver.save_tensor_name, saver.restore_op_name)
    ]


def interleaved_files(directory, count):
    """A batch that has one line of each of `count` files, all of which stay open."""
    names = [str(directory / ("shard-%d.txt" % number)) for number in range(count)]
    for name in names:
        pathlib.Path(name).write_text("first\nsecond\n")
    return next_of(
        tf.data.Dataset.from_tensor_slices(names)
        .interleave(tf.data.TextLineDataset, count)
        .batch(count)
    )


def seconds_of(function, *args):
    start = time.monotonic()
    function(*args)
    return time.monotonic() - start


def cpu_seconds_of(server, function, *args):
    def used():
        fields = pathlib.Path("/proc/%d/stat" % server.pid).read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    start = used()
    function(*args)
    return used() - start


def require_device_stays_free(server, fetch):
    """While Ada's step computes `fetch` on the host, Bob's small steps must go on."""
    lab = Lab(server, users=["ada", "bob"])
    small, longest = small_job(lab, "bob"), 0
    step = background(seconds_of, lab.session("ada").run, fetch)
    while not eventually(step.done, 0.01):
        longest = max(longest, seconds_of(small))
    require(
        longest < max(0.5, step.result() / 3),
        "another user's small step waited %.1f s of the %.1f s" % (longest, step.result()),
    )


def require_fair_share(lab, job):
    """Ada's `job` may wait for some of Bob's products, but not for one at each of its parts."""
    with new_graph():
        count, w = tf.placeholder(tf.int32, []), tf.Variable(tf.eye(768))
        loop = tf.while_loop(lambda i, x: i < count, lambda i, x: (i + 1, x @ w), [0, tf.eye(768)])[
            1
        ][0, 0]
        products = functools.partial(lab.start(user="bob").run, loop)
    product = min(seconds_of(products, {count: 20}) for _ in range(2)) / 20
    alone = np.median([seconds_of(job) for _ in range(5)])
    for _ in range(3):  # So that one of them is always waiting.
        background(products, {count: 10**6})
    require(eventually(lab.busy), "the products never started")
    times = []
    while len(times) < 20 and sum(times) < 5:
        times.append(seconds_of(job))
    beside = np.mean(times)
    require(
        beside < 4 * alone + 20 * max(product, 0.002),
        "%d ms alone, and %d ms beside products of %d ms"
        % (alone * 1e3, beside * 1e3, product * 1e3),
    )
