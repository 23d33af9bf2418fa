"""Restarts, reloads, moves and defaults that could lose or leak what a user has."""

import contextlib
import os
import pathlib
import signal
import subprocess
import sys
import time

import grpc
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from scenarios.harness import (
    background,
    error_of,
    errors,
    eventually,
    new_graph,
    require,
    require_equal,
    scenario,
)
from scenarios.lab import (
    Lab,
    all_of,
    next_of,
    save_and_restore,
    small_job,
)
from scenarios.raw_session import RawSession, field


@scenario(seconds=60)
def shutdown_never_says_cancelled(server):
    """A MonitoredSession starts again after UNAVAILABLE or ABORTED, but not after CANCELLED."""
    result = tf.constant(1.0) + 1.0

    def client(lab, session):
        codes = set()
        while lab.process.poll() is None:
            try:
                session.run(result.name)
            except grpc.RpcError as error:
                codes.add(error.code().name)
        return codes - {"UNAVAILABLE", "ABORTED"}

    for _ in range(20):
        lab = Lab(server)
        clients = [background(client, lab, RawSession(lab)) for _ in range(4)]
        time.sleep(0.2)
        lab.process.terminate()
        codes = set().union(*(each.result() for each in clients))
        require(not codes, "during SIGTERM a step got " + ", ".join(codes))


@scenario()
def reload_of_an_emptied_file_ends_no_session(server):
    lab = Lab(server, users=["ada", "bob"])
    small, good = small_job(lab, "ada"), lab.config.read_text()
    for text in "", good:  # What a full disk or a stray `>` leaves, and then the repair.
        lab.config.write_text(text)
        lab.process.send_signal(signal.SIGHUP)
        time.sleep(1)
    require_equal("the count", small(), 1)


@scenario()
def save_follows_a_replaced_directory(server):
    variable, archive = tf.Variable(1, name="v"), server.scratch / "archive"
    session = server.start()
    save = save_and_restore(session, server.storage / "model")[0]
    save()
    server.storage.rename(archive)
    server.storage.mkdir()
    session.run(variable.assign(2))
    save()
    require_equal(
        "the archived checkpoint's value", tf.train.load_variable(str(archive / "model"), "v"), 1
    )
    require_equal(
        "the new checkpoint's value", tf.train.load_variable(str(server.storage / "model"), "v"), 2
    )


@scenario(seconds=60)
def named_state_is_never_silently_empty(server):
    first, second = Lab(server, "--memory-limit", "2GiB"), Lab(server, "--memory-limit", "1GiB")
    relay = Lab(server, verb=["connect", first.target + "," + second.target])
    variable, named = tf.Variable(7), {"device_count": {"berth.state=run": 1}}
    ready = tf.is_variable_initialized(variable)
    relay.start(**named).close()
    first.process.send_signal(signal.SIGSTOP)
    with contextlib.suppress(errors.OpError):
        session = relay.session(operation_timeout_in_ms=15000, **named)
        require(
            session.run(ready), "while its server is silent, the state opens empty on the other"
        )
    first.process.send_signal(signal.SIGCONT)
    for _ in range(4):
        require_equal("the state afterwards", relay.session(**named).run(variable), 7)


def default_server_refuses_other_accounts(server):
    home = server.scratch / "home"
    home.mkdir(0o700)
    (home / "thesis").write_text("private")
    lab = Lab(
        server, verb=["serve", "--device", "cpu"], cwd=home, env={**os.environ, "HOME": str(home)}
    )
    small, read = small_job(lab), tf.strings.length(tf.read_file(str(home / "thesis")))
    with tf.control_dependencies([tf.write_file(str(home / "thesis"), "overwritten")]):
        write = tf.constant(0)
    channel = grpc.insecure_channel(lab.address)  # It connects at its first call.
    attempts = {
        "read the owner's file": lambda: RawSession(lab).run(read.name),
        "overwrite it": lambda: RawSession(lab).run(write.name),
        "kill the owner's session": lambda: channel.unary_unary("/berth.v1.Berth/KillSession")(
            field(1, "session 1"), 10
        ),
    }
    allowed = []
    os.seteuid(65534)
    for what, attempt in attempts.items():
        with contextlib.suppress(grpc.RpcError):
            attempt()
            allowed.append(what)
    os.seteuid(0)
    require(not allowed, "another account could " + ", ".join(allowed))
    require_equal("the owner's count", small(), 1)


if os.geteuid() == 0 and int(pathlib.Path("/proc/self/uid_map").read_text().split()[2]) > 65534:
    scenario()(default_server_refuses_other_accounts)


@scenario()
def connected_tensor_is_computed_once(server):
    counter, inlet = tf.Variable(0), tf.placeholder(tf.int32, [])
    count = tf.assign_add(counter, 1) + 0
    options = CallableOptions(
        fetch=[count.name, (10 * inlet).name],
        tensor_connection=[{"from_tensor": count.name, "to_tensor": inlet.name}],
    )
    session = server.start()
    require_equal("the result", session._make_callable_from_options(options)(), [1, 10])
    require_equal("the counter", session.run(counter), 1)


@scenario()
def named_cache_outlasts_its_session(server):
    source = server.storage / "lines.txt"
    source.write_text("a\nb\nc\n")
    for _ in range(2):
        with new_graph(), server.session() as session:
            line = next_of(
                tf.data.TextLineDataset(str(source)).cache(str(server.storage / "cache"))
            )
            require_equal("the lines", all_of(session, line), [b"a", b"b", b"c"])
        require(list(server.storage.glob("cache*")), "cache(filename) wrote no file")
        source.write_text("changed\n")


@scenario()
def tensorflow_restores_a_dense_table(server):
    table, keys = (
        tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, -2, -3),
        np.int64([1, 8, 15]),
    )
    session, local = server.session(), tf.Session()
    session.run(table.insert(keys, keys + 1))
    save_and_restore(session, server.storage / "table")[0]()
    server.note("in TensorFlow")
    save_and_restore(local, server.storage / "table")[1]()
    require_equal("the lookup", local.run(table.lookup(np.int64([1, 8, 15, 99]))), [2, 9, 16, -1])


@scenario()
def csv_rows_are_never_silently_lost(server):
    def rows(text):
        (server.storage / "data.csv").write_bytes(text)
        with new_graph(), server.session() as session:
            dataset = tf.data.experimental.CsvDataset(
                str(server.storage / "data.csv"), [[0], [0]], header=True
            )
            return all_of(session, next_of(dataset))

    for end in b"\n", b"\r\n", b"\r":  # The last is a spreadsheet's "CSV (Macintosh)".
        require_equal(
            "with line ends of %r, the data" % end,
            rows(end.join([b"x,y", b"1,2", b"3,4", b""])),
            [[1, 2], [3, 4]],
        )
    require(
        isinstance(error_of(rows, b""), errors.InvalidArgumentError),
        "a file without its header was accepted",
    )


SAVE_THEN_RESTORE = """
import sys, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
weight, saver = tf.Variable(float(sys.argv[2])), tf.train.Saver()
session = tf.Session(sys.argv[1])
session.run(weight.initializer)
saver.save(session, "./model.ckpt")
print("saved", flush=True)
input()
saver.restore(session, "./model.ckpt")
print(session.run(weight))
"""


@scenario(seconds=60)
def two_jobs_save_the_same_name(server):
    jobs = {}
    for value in "1.0", "2.0":
        (server.storage / value).mkdir()
        command = [sys.executable, "-c", SAVE_THEN_RESTORE, server.target, value]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        jobs[value] = subprocess.Popen(command, cwd=server.storage / value, text=True, **pipes)
        require_equal("the first line", jobs[value].stdout.readline(), "saved\n")
    for value, job in jobs.items():
        require_equal("the restored weight", job.communicate("\n")[0].strip(), value)


@scenario()
def relative_path_follows_the_client_or_is_refused(server):
    write = tf.write_file("note", "text")
    session = server.session()
    require(
        isinstance(error_of(session.run, write), errors.PermissionDeniedError),
        "it left the storage",
    )
    os.chdir(server.storage)
    session.run(write)
    require_equal("the file", (server.storage / "note").read_text(), "text")
    relay = Lab(server, verb=["connect", server.target])
    (server.storage / "job").mkdir()
    os.chdir(server.storage / "job")
    relay.session().run(write)
    require_equal("the relayed file", (server.storage / "job/note").read_text(), "text")


@scenario()
def save_removes_what_a_killed_save_left(server):
    tf.Variable(1)
    left = [
        server.storage / name
        for name in ("m-7.data-00000-of-00001.tmp-0a1b2c3d", "notes.tmp-0a1b2c3d")
    ]
    for path in left:
        path.write_text("part")
    save_and_restore(server.start(), server.storage / "m-8")[0]()
    require_equal("what is left", [path.exists() for path in left], [False, True])


@scenario()
def suspended_client_does_not_delay_the_exit(server):
    lab = Lab(server)
    script = "import grpc, sys; channel = grpc.insecure_channel(sys.argv[1])\n"
    script += "grpc.channel_ready_future(channel).result(); print(flush=True); input()"
    client = subprocess.Popen(
        [sys.executable, "-c", script, lab.address], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    client.stdout.readline()
    client.send_signal(signal.SIGSTOP)
    lab.process.terminate()
    require(eventually(lambda: lab.process.poll() == 0, 5), "the server has not ended")


@scenario()
def health_port_serves_health_alone(server):
    lab = Lab(server, "--listen-health", "127.0.0.1:0")
    channel = grpc.insecure_channel(lab.process.stdout.readline().split("//")[1].strip())
    require_equal(
        "the health", channel.unary_unary("/grpc.health.v1.Health/Check")(b"", 10), field(1, 1)
    )
    for version in "v1", "v1alpha":
        method = "/grpc.reflection.%s.ServerReflection/ServerReflectionInfo" % version
        code = channel.stream_stream(method)(iter([field(7, "")]), 10).code()
        require_equal("the answer to reflection", code.name, "UNIMPLEMENTED")


@scenario()
def named_cache_keeps_sparse_and_ragged_tensors(server):
    def element(i):
        return tf.SparseTensor([[i]], [i], [3]), tf.ragged.range([i, 2]), tf.as_string(i)

    passes = []
    for count in 3, 0:
        with new_graph(), server.session() as session:
            dataset = tf.data.Dataset.range(count).map(element).cache(str(server.storage / "cache"))
            passes.append(repr(all_of(session, next_of(dataset))))
    require_equal("the second pass", passes[1], passes[0])
