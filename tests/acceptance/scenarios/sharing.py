"""Sessions that share a server."""

import concurrent.futures
import itertools
import time

import grpc
import numpy as np
import tensorflow.compat.v1 as tf

from scenarios.harness import (
    background,
    describe,
    error_of,
    errors,
    eventually,
    new_graph,
    require,
    require_equal,
    scenario,
)
from scenarios.loads import long_loop
from scenarios.raw_session import RawSession, require_refusal


@scenario()
def same_named_variables_stay_apart(server):
    users = []
    for value, use_resource in itertools.product(
        [[1.0] * 100, [2.0] * 100, [3.0] * 200], [False, True]
    ):
        with tf.Graph().as_default():  # The default container, as in any script.
            variable = tf.Variable(
                value, name="resource" if use_resource else "reference", use_resource=use_resource
            )
            users.append((server.start(), variable, value))
        for session, variable, value in users:
            require_equal("an earlier session's variable", session.run(variable), value)


@scenario()
def endless_loop_meets_its_timeout(server):
    iterations, result = long_loop()
    session, raw = server.session(), RawSession(server, deadline=10)
    require_equal("a short loop's result", session.run(result, {iterations: 100}), 2)

    server.note("with a call deadline")
    start, error = (
        time.monotonic(),
        error_of(session.run, result, None, tf.RunOptions(timeout_in_ms=1000)),
    )
    require(
        isinstance(error, errors.DeadlineExceededError),
        "the step ended with %s" % type(error).__name__,
    )
    require(
        0.9 < time.monotonic() - start < 3,
        "the step ended after %.1f s" % (time.monotonic() - start),
    )
    server.require_idle()

    server.note(
        "with only the run option"
    )  # As in a callable: no deadline, so the server must keep the time.
    start, error = time.monotonic(), background(raw.run, result.name, timeout_ms=1000).exception()
    require(
        error and error.code() == grpc.StatusCode.DEADLINE_EXCEEDED,
        "the step ended with " + describe(error),
    )
    require(
        0.9 < time.monotonic() - start < 3,
        "the step ended after %.1f s" % (time.monotonic() - start),
    )
    server.require_idle()
    require_equal("a short loop's result", session.run(result, {iterations: 100}), 2)


def require_small_steps(server):
    with new_graph():
        count, session = tf.assign_add(tf.Variable(0), 1), server.start()
    start = time.monotonic()
    for step in range(1, 201):
        require_equal(
            "the count", session.run(count, options=tf.RunOptions(timeout_in_ms=2000)), step
        )
        require(time.monotonic() - start < 15, "only %d small steps in 15 s" % step)


@scenario()
def small_steps_pass_an_endless_loop(server):
    hog = background(
        server.session().run, long_loop()[1], options=tf.RunOptions(timeout_in_ms=30000)
    )
    require(eventually(server.busy), "the loop never started")
    require_small_steps(server)
    require(not hog.done(), "the loop was ended early")


@scenario()
def blocked_dequeues_block_nobody(server):
    queue, item = tf.FIFOQueue(32, tf.int32, shapes=[[]]), tf.placeholder(tf.int32, [])
    enqueue, dequeue, session = queue.enqueue(item), queue.dequeue(), server.session()
    session.run(queue.size())
    waiting = [background(session.run, dequeue) for _ in range(24)]
    time.sleep(1)
    server.require_idle()
    require_small_steps(server)
    require(not any(future.done() for future in waiting), "a dequeue from an empty queue returned")
    for number in range(24):
        session.run(enqueue, {item: number})
    require_equal("what was dequeued", sorted(future.result() for future in waiting), range(24))


@scenario()
def repeated_request_applies_once(server):
    counter = tf.Variable(0)
    count, session = tf.assign_add(counter, 1), RawSession(server)
    session.run(counter.initializer.outputs[0].name)
    for step, request_id in enumerate([7, -7, 2**62], 1):
        require_equal("the count", session.run(count.name, request_id=request_id), step)
    require_refusal(server, "an old id", lambda: session.run(count.name, request_id=-7), right=2)
    server.note("one id eight times at once")
    concurrent.futures.wait([background(session.run, count.name, request_id=99) for _ in range(8)])
    require_equal("the count", session.run(counter.value().name), 4)
    server.note("no id")
    require_equal("the count", [session.run(count.name) for _ in range(2)], [5, 6])


@scenario(seconds=60)
def sixteen_clients_get_exact_results(server):
    def client(number):
        rng, size = (
            np.random.RandomState(number),
            32 + number % 4,
        )  # Some share a shape, and so maybe a program.
        want = np.zeros((size, size))
        with new_graph():
            x = tf.placeholder(tf.float32, [None, size])
            total = tf.assign_add(
                tf.Variable(tf.zeros([size, size])), tf.matmul(x, x, transpose_a=True)
            )
            with server.start() as session:
                for step in range(100):
                    batch = rng.randint(-4, 5, size=(8 + step % 3, size))
                    want += batch.T @ batch
                    require_equal(
                        "client %d's total" % number, session.run(total, {x: batch}), want
                    )

    for future in [background(client, number) for number in range(16)]:
        future.result()
