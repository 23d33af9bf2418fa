"""Memory limits, eviction, and memory that must come back."""

import statistics
import subprocess
import sys
import time

import numpy as np
import tensorflow.compat.v1 as tf

from common import minimize
from scenarios.harness import (
    HERE,
    MIB,
    Server,
    require,
    require_equal,
    scenario,
)
from scenarios.loads import Ballast, require_device_limit
from scenarios.raw_session import RawSession


@scenario(limit=512)
def memory_comes_back_after_close(server):
    for _ in range(2):
        ballast = Ballast(server, 400, pieces=8)
        ballast.verify()
        require(server.growth() > 300, "the variables are not in the process that was started")
        ballast.session.close()
        server.require_memory_back()


@scenario(seconds=90, limit=512, idle_timeout=2)
def killed_clients_are_reclaimed(server):
    for in_a_step in (True, False, True):
        code = "from scenarios import loads; loads.doomed_client(%r, %r)" % (
            server.target,
            in_a_step,
        )
        with subprocess.Popen(
            [sys.executable, "-B", "-c", code],
            cwd=HERE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as client:
            ready = client.stdout.readline()
            time.sleep(3)  # Longer than the timeout, which must spare a client that is working.
            working = ready and client.poll() is None and server.growth() > 100
            client.kill()
        require(working, "a client lost its session before it was killed")
    server.require_idle()
    server.require_memory_back()


@scenario(limit=1024)
def variable_of_most_of_the_limit(server):
    rows = int(0.6 * server.case.limit * MIB) // (4 * 16384)
    table = tf.get_variable(
        "table", [rows, 16384], initializer=tf.random_uniform_initializer(2.0, 4.0)
    )
    means = server.start().run(tf.reduce_mean(table, 1))
    require(
        np.abs(means - 3).max() < 0.05 and means.std() > 0,
        "the variable does not hold uniform values",
    )
    server.require_within_limits()


@scenario(limit=512)
def tensor_larger_than_any_hole(server):
    tenants = [Ballast(server, 60) for _ in range(8)]
    for tenant in tenants[::2]:
        tenant.session.close()
    for tenant in [Ballast(server, 240)] + tenants[1::2]:
        tenant.verify()
    server.require_within_limits()


@scenario(seconds=60, limit=256, host_limit=384)
def sessions_of_twice_the_limit_take_turns(server):
    tenants = [Ballast(server, 171, pieces=9) for _ in range(3)]
    for tenant in tenants * 4:
        tenant.train()
    for tenant in tenants:
        tenant.verify()
    server.require_within_limits()
    for tenant in tenants[1:]:
        tenant.session.close()
    require_device_limit(server)
    tenants[0].verify()


@scenario(seconds=90, limit=128, host_limit=384)
def model_of_twice_the_limit_trains(server):
    x, weights = (
        tf.placeholder(tf.float32, [16, 1024]),
        [tf.Variable(tf.zeros([1024, 1024])) for _ in range(22)],
    )
    hidden = x
    for w in weights:  # 88 MiB, and twice as much again in Adam's slots.
        hidden += 0.2 * tf.tanh(hidden @ w)
    loss = tf.reduce_mean(tf.square(hidden))
    step = minimize(tf.train.AdamOptimizer(1e-4, epsilon=1e-6), loss)

    def losses(engine):
        rng = np.random.RandomState(0)
        with engine.start() as session:
            for w in weights:
                w.load(rng.standard_normal((1024, 1024)) / 32, session)
            batch = rng.standard_normal((16, 1024))
            return np.array([session.run([loss, step], {x: batch})[0] for _ in range(6)])

    got, want = losses(server), losses(Server(""))
    require(np.allclose(got, want, rtol=1e-3, atol=0), "the losses are %s, not %s" % (got, want))
    server.require_within_limits()
    require_device_limit(server)


@scenario(seconds=60)
def changing_batch_length_keeps_memory_flat(server):
    rng = np.random.RandomState(0)
    first, second = rng.randint(-2, 3, size=(64, 1024)), rng.randint(-2, 3, size=(1024, 8))
    x = tf.placeholder(tf.float32, [None, 64])
    y = tf.nn.relu(x @ tf.Variable(first, dtype=tf.float32)) @ tf.Variable(second, dtype=tf.float32)
    fetches, session, sizes = [y, tf.gradients(y, tf.trainable_variables())], server.start(), []
    for length in [800] + list(500 + rng.permutation(299)):
        batch = rng.randint(-2, 3, size=(length, 64)).astype(float)
        require_equal(
            "the output", session.run(fetches, {x: batch})[0], np.maximum(batch @ first, 0) @ second
        )
        sizes.append(server.growth())
    rise = statistics.median(sizes[-50:]) - max(sizes[:50])
    require(rise < 32, "the server grew by %d MiB after the first 50 steps" % rise)


@scenario(seconds=180)
def extending_the_graph_stays_linear(server):
    base = tf.placeholder(tf.float32, [], name="base")
    old, young, feeds = (
        RawSession(server),
        RawSession(server),
        {base.name: tf.make_tensor_proto(0.5)},
    )

    def timed_round(session, number):
        with tf.Graph().as_default() as graph:
            stand_in = tf.placeholder(tf.float32, [], name="base")
            with tf.name_scope("round%d" % number):
                result = (stand_in + float(number)) * 2.0
        addition = graph.as_graph_def()
        del addition.node[0]
        start = time.perf_counter()
        session.extend(addition)
        require_equal("the result", session.run(result.name, feeds), 2 * number + 1)
        return time.perf_counter() - start

    for number in range(900):
        timed_round(old, number)
    # The last rounds alternate with another session's first ones, so that noise hits both alike.
    late, early = (
        np.median([(timed_round(old, 900 + n), timed_round(young, n)) for n in range(100)], axis=0)
        * 1e3
    )
    require(late < 2 * early, "a late round takes %.1f ms, an early one %.1f ms" % (late, early))
