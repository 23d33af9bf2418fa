"""What one user can take from the others: host memory, files, the device and the log."""

import os
import re
import subprocess

import numpy as np
import tensorflow.compat.v1 as tf

from scenarios.harness import (
    MIB,
    background,
    error_of,
    eventually,
    new_graph,
    require,
    require_equal,
    scenario,
)
from scenarios.lab import (
    CONTAINER,
    Lab,
    berth,
    cpu_seconds_of,
    has_room,
    interleaved_files,
    next_of,
    require_device_stays_free,
    require_fair_share,
    save_and_restore,
    shuffled,
    small_job,
)


@scenario()
def shuffle_buffer_fits_the_container(server):
    lab = Lab(server, wrapper=CONTAINER)
    with lab.session() as session:
        session.run(shuffled(32))
    has_room(lab.session().run, shuffled(800))
    lab.require_within_container()


@scenario(seconds=60)
def graph_constants_fit_the_container(server):
    lab, rng = Lab(server, wrapper=CONTAINER), np.random.RandomState(0)
    for number in range(
        20
    ):  # A notebook cell that embeds its data and opens a session, run again and again.
        with new_graph():
            fits = has_room(lab.session().run, tf.constant(rng.rand(4 * MIB))[0])
        require(fits or number > 0, "a single constant of 32 MiB was refused")
    lab.require_within_container()


@scenario()
def sessions_show_their_host_memory(server):
    session = server.session()
    session.run(shuffled(300))
    listed = subprocess.check_output(
        [*berth(server), "sessions", "--json", "--server", server.target], text=True
    )
    largest = max(map(int, re.findall(r'bytes": ?"?(\d+)', listed)))
    require(
        largest > 250 * MIB,
        "a shuffle buffer holds 300 MiB, and no session shows over %d bytes" % largest,
    )


@scenario()
def loop_frees_the_records_it_has_read(server):
    records = (
        tf.data.Dataset.range(10**6)
        .map(lambda i: tf.strings.join([tf.as_string(i), "x" * 50000]))
        .batch(2)
    )
    iterator = tf.data.make_one_shot_iterator(records)
    loop = tf.while_loop(
        lambda i, total: i < 4000,
        lambda i, total: (i + 1, total + tf.strings.length(iterator.get_next()[0])),
        [0, 0],
    )
    require_equal(
        "the length",
        server.session().run(loop[1]),
        sum(50000 + len(str(i)) for i in range(0, 8000, 2)),
    )
    require(
        server.growth("VmHWM") < 128,
        "a loop that holds two records took %d MiB" % server.growth("VmHWM"),
    )


@scenario(seconds=90)
def many_embeddings_train_in_little_memory(server):
    ids, rng = [tf.placeholder(tf.int32, [128]) for _ in range(100)], np.random.RandomState(0)
    loss = tf.add_n(
        [tf.reduce_sum(tf.gather(tf.Variable(tf.ones([200, 4])), each)) for each in ids]
    )
    step = tf.train.AdagradOptimizer(0.1).minimize(loss)
    session = server.start()
    for _ in range(60):  # Each table gets another number of distinct ids on each step.
        session.run(step, {each: rng.randint(200, size=128) for each in ids})
    require(server.growth() < 256, "60 steps on 625 KiB of variables took %d MiB" % server.growth())


@scenario(limit=256)
def model_that_fits_can_be_restored(server):
    variables = [tf.Variable(tf.random.uniform([4 * MIB])) for _ in range(10)]
    corners, session = [variable[-1] for variable in variables], server.start()
    saved, (save, restore) = (
        session.run(corners),
        save_and_restore(session, server.storage / "model"),
    )
    save()
    session.run(tf.global_variables_initializer())
    require(
        has_room(restore),
        "160 MiB of initialized variables cannot be restored under a limit of 256 MiB",
    )
    require_equal("the state", session.run(corners), saved)


@scenario(seconds=90)
def gradient_of_a_functional_loop_stays_linear(server):
    tf.enable_control_flow_v2()
    x, w = tf.placeholder(tf.float32, [None, 4]), tf.Variable(tf.ones([4]))
    gradient = tf.gradients(tf.reduce_sum(tf.scan(lambda h, row: tf.tanh(h * w + row), x)), w)
    session = server.start()

    def run(length, times):
        for _ in range(times):
            session.run(gradient, {x: np.ones((length, 4))})

    run(1000, 1)
    short, long = cpu_seconds_of(server, run, 1000, 10), cpu_seconds_of(server, run, 10000, 1)
    require(
        long < 3 * short + 0.1,
        "10 loops of 1,000 take %.2f s, and one of 10,000 takes %.2f s" % (short, long),
    )


@scenario(seconds=60)
def factorization_leaves_the_device_free(server):
    require_device_stays_free(server, tf.linalg.svd(tf.random.normal([900, 900]))[0])


@scenario(seconds=60)
def long_skip_leaves_the_device_free(server):
    require_device_stays_free(server, next_of(tf.data.Dataset.range(10**8).skip(2 * 10**7)))


@scenario(seconds=90)
def save_gets_its_share_of_the_device(server):
    lab = Lab(server, users=["ada", "bob"])
    for _ in range(300):
        tf.Variable(tf.zeros([4]))
    require_fair_share(lab, save_and_restore(lab.start(user="ada"), "model")[0])


@scenario()
def open_files_of_one_user_spare_the_others(server):
    lab = Lab(server, users=["ada", "bob"], wrapper=["prlimit", "--nofile=256:256"])
    tf.Variable(1)
    save = save_and_restore(lab.start(user="bob"), "model")[0]
    save()
    has_room(lab.session("ada").run, interleaved_files(lab.storage / "ada", 400))
    server.note("the other user's save")
    save()


@scenario()
def unread_log_stops_nobody(server):
    lab = Lab(
        server, users=["ada", "bob"], stderr=os.pipe()[1]
    )  # As under a pager, or after Ctrl-S.
    small, session = small_job(lab, "bob"), lab.session("ada", operation_timeout_in_ms=3000)
    line = tf.print(tf.range(1000), summarize=-1)
    for _ in range(100):
        if error_of(session.run, line):
            break
    step = background(small)
    require(eventually(step.done, 5), "a step that prints nothing hangs")
    require_equal("the count", step.result(), 1)


@scenario()
def host_memory_of_one_user_spares_the_others(server):
    lab = Lab(server, users=["ada", "bob"], wrapper=CONTAINER)
    refusal = error_of(lab.session("ada").run, shuffled(800))
    require(refusal and "for ada" in refusal.message, "Ada was not refused by name: %s" % refusal)
    with new_graph():
        lab.session("bob").run(shuffled(64))
    lab.require_within_container()


@scenario()
def strings_that_a_loop_keeps_outlast_those_that_it_frees(server):
    def body(i, kept, first):
        text = tf.strings.join([tf.as_string(i), "x" * 50000])
        pair = tf.stack([text, tf.strings.substr(text, 0, 6)])
        return (
            i + 1,
            kept.write(i, tf.tile(pair[1:], [20])),
            tf.where(i < 1, tf.tile(pair, [10]), first),
        )

    start = [0, tf.TensorArray(tf.string, 1000), tf.fill([20], "")]
    _, kept, first = tf.while_loop(lambda i, *_: i < 1000, body, start)
    kept, first = server.session().run([kept.stack(), first])
    require_equal("the array", kept[:, 7], [(b"%dxxxxxx" % i)[:6] for i in range(1000)])
    require_equal("the loop variable", first[:2], [b"0" + b"x" * 50000, b"0xxxxx"])
