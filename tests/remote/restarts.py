"""Sessions outlive the server, and iterators their sessions.

`samples/` has a state directory and iterators' places in the first format. To make those of a
release, set BERTH_COMMAND to it and run `Samples.write`.
"""

import json
import os
import random
import shutil
import subprocess
import threading
import time
from pathlib import Path

import grpc
import numpy as np
from berth import _wire
from berth._remote import tensors
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from tests.harness import unit
from tests.harness.lab import Lab, wait_until
from tests.harness.proxy import Proxy
from tests.harness.server import BERTH
from tests.harness.tf1 import tf
from tests.remote.clients import LaptopTest
from tests.remote.pipelines import pipelines, slow_zero, write_files

CUTS = int(os.environ.get("BERTH_CUTS", "12"))
SAMPLES = Path(__file__).resolve().with_name("samples")


def named(state):
    return tf.ConfigProto(device_count={"berth.state=" + state: 1})


def listed(server):
    command = [BERTH, "sessions", "--server", server.address, "--json"]
    return {"saved": [], **json.loads(subprocess.check_output(command))}


def call(server, method, request):
    """Gives the fields of MasterService's reply."""
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        return dict(
            _wire.fields(channel.unary_unary("/tensorflow.MasterService/" + method)(request))
        )


def state_of_every_kind(folder):
    """Gives the initializers, and a step whose results depend on all earlier ones."""
    count = tf.Variable(np.int64(0)).assign_add(1)
    text = tf.Variable("")
    table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, -1, -2, -3)
    queue = tf.RandomShuffleQueue(99, 0, tf.int64, [[]], seed=1)
    sums = tf.ConditionalAccumulator(tf.float32, [])
    changes = [table.insert(count, count), queue.enqueue_many(tf.stack([count, -count]))]
    with tf.control_dependencies([*changes, sums.apply_grad(1.0)]):
        step = [table.size(), queue.dequeue(), sums.num_accumulated()]
    names = tf.FIFOQueue(9, tf.string)
    classes = tf.reshape(count % 5, [1, 1])
    step += [
        text.assign(tf.strings.join([text, "x"])),
        tf.random.normal([2], seed=2),
        tf.nn.learned_unigram_candidate_sampler(classes, 1, 2, False, 5, seed=3)[0],
        tf.TextLineReader().read(names)[1],
    ]
    initializers = [names.enqueue_many([[f"{folder}/a.csv"] * 9])]
    for dataset in pipelines(folder).values():
        iterator = tf.data.make_initializable_iterator(dataset)
        initializers.append(iterator.initializer)
        step.append(iterator.get_next())
    return [tf.global_variables_initializer(), tf.tables_initializer(), initializers], step


class Restarts(LaptopTest):
    def start(self, session, initializers):
        for each in initializers:
            session.run(each)
        return session

    def counter(self, server, config=None):
        """Gives a function that counts in a new session."""
        variable = tf.Variable(np.zeros(300_000, np.float32))
        count = variable.assign_add(tf.ones([300_000]))[-1]
        session = self.enter(tf.Session(server.target, config=config))
        session.run(variable.initializer)
        return lambda: session.run(count)

    def test_state_of_every_kind_goes_on_as_in_an_unbroken_run(self):
        write_files(self.storage)
        server = self.serve()
        initializers, step = state_of_every_kind(self.storage)
        with tf.Session(server.target) as unbroken:
            self.start(unbroken, initializers)
            wanted = [unbroken.run(step) for _ in range(26)]
        for config in None, named("shared"):
            session = self.start(self.enter(tf.Session(server.target, config=config)), initializers)
            for number, results in enumerate(wanted):
                if number in (0, 1, 4, 10, 11, 17):
                    server.restart()
                np.testing.assert_equal(session.run(step), results)

    def test_what_a_prefetch_has_read_is_neither_lost_nor_read_twice(self):
        server = self.serve()
        numbers = tf.data.Dataset.range(60).map(lambda x: x + slow_zero(x))
        batch = tf.data.make_one_shot_iterator(numbers.batch(5).prefetch(3)).get_next()
        session = self.enter(tf.Session(server.target))
        for number in range(12):
            if number in (2, 3, 10):
                server.restart()
            self.assertEqual(session.run(batch).tolist(), list(range(5 * number, 5 * number + 5)))

    def test_an_unseeded_split_handles_and_callables_stay_what_they_were(self):
        server = self.serve()
        data = tf.data.Dataset.range(50).shuffle(50, reshuffle_each_iteration=False)
        iterator = tf.data.make_one_shot_iterator(data.batch(50).repeat())
        session = self.enter(tf.Session(server.target))
        handle = tf.constant(session.run(iterator.string_handle()))
        batch = tf.data.Iterator.from_string_handle(handle, tf.int64).get_next()
        next_batch = session._make_callable_from_options(CallableOptions(fetch=[batch.name]))
        first = next_batch()
        server.restart()
        np.testing.assert_equal(next_batch(), first)

    def test_no_step_is_lost_or_applied_twice_when_restarts_and_cuts_come_at_random(self):
        server, chance = self.serve(), random.Random(2)
        link = self.enter(Proxy(server.address, delay=0.002))
        variable = tf.Variable(0)
        count = variable.assign_add(1)
        sessions = [self.through_exec(link.target), self.through_connect(link.target)]
        seen, stop = [[], []], threading.Event()

        def train(session, counts):
            while not stop.is_set():
                counts.append(session.run(count))

        threads = [threading.Thread(target=train, args=pair) for pair in zip(sessions, seen)]
        for session, thread in zip(sessions, threads):
            session.run(variable.initializer)
            thread.start()
        self.stack.callback(stop.set)
        for _ in range(CUTS):
            cut = threading.Timer(chance.uniform(0, 0.5), link.cut)
            cut.start()
            server.restart()
            cut.join()
            goals = [len(counts) + chance.randrange(2, 9) for counts in seen]
            wait_until(lambda g=goals: all(len(c) >= n for c, n in zip(seen, g)), "both go on")
        stop.set()
        for thread, counts in zip(threads, seen):
            thread.join()
            self.assertEqual(counts, list(range(1, len(counts) + 1)))

    def test_queue_runners_lose_no_element(self):
        server = self.serve("--drain-timeout", "100ms")
        numbers = tf.data.make_one_shot_iterator(tf.data.Dataset.range(10**6)).get_next()
        batch = tf.train.batch([numbers], 4, capacity=8)
        session, coordinator = self.through_exec(server.target), tf.train.Coordinator()
        threads = tf.train.start_queue_runners(session, coordinator)
        seen = []
        for _ in range(3):
            seen += [number for _ in range(5) for number in session.run(batch)]
            time.sleep(0.1)
            server.restart()
        coordinator.request_stop()
        coordinator.join(threads)
        self.assertEqual(seen, list(range(60)))

    def test_an_idle_session_and_its_named_state_come_back(self):
        server = self.serve("--session-idle-timeout", "200ms")
        counts = [self.counter(server), self.counter(server, named("idle"))]
        self.assertEqual([count() for count in counts], [1, 1])
        wait_until(lambda: len(listed(server)["saved"]) == 3, "all is saved")
        self.assertEqual(listed(server)["sessions"], [])
        modes = {path.stat().st_mode & 0o777 for path in (self.root / "state").iterdir()}
        self.assertEqual((modes, (self.root / "state").stat().st_mode & 0o777), ({0o600}, 0o700))
        self.assertEqual([count() for count in counts], [2, 2])

    def test_a_crash_never_brings_back_older_values(self):
        server = self.serve()
        count = self.counter(server)
        server.restart()
        self.assertEqual(count(), 1)
        server.process.kill()
        server.restart()
        with self.assertRaisesRegex(tf.errors.AbortedError, "crash.*variables are gone"):
            count()

    def test_a_damaged_file_is_refused_and_kept(self):
        server = self.serve()
        count = self.counter(server)
        count()
        server.restart()
        (file,) = (self.root / "state").iterdir()
        good = file.read_bytes()
        flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (2, 60, 1_100_000)]
        for bad in [*flipped, good[:-8], good[: len(good) // 2], good + b"\0", b""]:
            file.write_bytes(bad)
            with self.assertRaisesRegex(tf.errors.DataLossError, "The file is kept"):
                count()
            self.assertEqual(file.read_bytes(), bad)
        file.write_bytes(good)
        self.assertEqual(count(), 2)

    def test_what_exceeds_the_limit_stays_in_memory_or_is_lost_aloud(self):
        server = self.serve("--state-limit", "1MiB", "--session-idle-timeout", "100ms")
        count = self.counter(server)
        wait_until(lambda: "stays in memory" in server.log(), "it has tried")
        self.assertEqual(count(), 1)
        server.restart()
        self.assertIn("is lost", server.log())
        with self.assertRaisesRegex(tf.errors.AbortedError, "--state-limit"):
            count()

    def test_what_is_saved_can_be_closed_and_killed_but_not_read_by_a_graph(self):
        server = self.serve("--storage", str(self.root))
        self.counter(server)
        with tf.Session(server.target) as session:
            session.run(tf.no_op())
            server.restart()
        (saved,) = listed(server)["saved"]
        (file,) = (self.root / "state").iterdir()
        with tf.Session(server.target) as session, self.assertRaises(
            tf.errors.PermissionDeniedError
        ):
            session.run(tf.read_file(str(file)))
        subprocess.check_output([BERTH, "kill", saved["name"], "--server", server.address])
        self.assertFalse(file.exists())

    def test_a_token_in_the_config_goes_on_standing_for_its_user(self):
        lab = self.enter(Lab())
        config = tf.ConfigProto(device_count={"berth.token=" + lab.add_user("ann"): 1})
        server = self.serve("--config", str(lab.config))
        count = self.counter(server, config)
        server.restart()
        self.assertEqual(count(), 1)


class Checkpoints(LaptopTest):
    def test_an_iterator_goes_on_from_any_place(self):
        write_files(self.storage)
        server = self.serve()
        iterators = [
            tf.data.make_initializable_iterator(d) for d in pipelines(self.storage).values()
        ]
        step = [iterator.get_next() for iterator in iterators]
        saver = tf.train.Saver(
            [tf.data.experimental.make_saveable_from_iterator(i) for i in iterators], max_to_keep=0
        )
        first, second = (self.enter(tf.Session(server.target)) for _ in range(2))
        for session in first, second:
            session.run(tf.tables_initializer())
        first.run([iterator.initializer for iterator in iterators])
        wanted = []
        for number in range(24):
            saver.save(first, f"{self.storage}/{number}/place", write_meta_graph=False)
            wanted.append(first.run(step))
        for number in range(21):
            saver.restore(second, f"{self.storage}/{number}/place")
            np.testing.assert_equal([second.run(step) for _ in wanted[number:]], wanted[number:])


class Samples(LaptopTest):
    def setUp(self):
        super().setUp()
        write_files(self.project)
        self.count = tf.identity(tf.Variable(40).assign_add(1), "counted")
        self.initializers, self.step = state_of_every_kind(".")
        self.numbers = tf.data.make_one_shot_iterator(tf.data.Dataset.range(9).shuffle(4, seed=1))
        saveable = tf.data.experimental.make_saveable_from_iterator(self.numbers)
        self.saver = tf.train.Saver([saveable], save_relative_paths=True)

    def started(self, session):
        for each in self.initializers:
            session.run(each)
        return session

    def write(self):
        server = self.serve()
        self.through_connect(server.target, share=[SAMPLES]).close()
        with tf.Session(self.relay.target, config=named("sample")) as session:
            self.started(session)
            for _ in range(7):
                session.run([self.step, self.numbers.get_next()])
            self.saver.save(session, f"{SAMPLES}/place", write_meta_graph=False, write_state=False)
        graph = tf.get_default_graph().as_graph_def().SerializeToString()
        handle = call(self.relay, "CreateSession", _wire.delimited(1, graph))[1]
        for target in self.initializers[0], self.count.op:
            call(self.relay, "RunStep", _wire.delimited(1, handle) + _wire.text(4, target.name))
        (SAMPLES / "handle").write_bytes(handle)
        server.restart()
        shutil.copytree(str(self.root / "state"), str(SAMPLES / "state"))

    def test_the_first_format_opens_whole(self):
        shutil.copytree(str(SAMPLES / "state"), str(self.root / "state"))
        unbroken = self.started(self.through_connect(self.serve().target, share=[SAMPLES]))
        wanted = [unbroken.run(self.step) for _ in range(20)]
        with tf.Session(self.relay.target, config=named("sample")) as session:
            np.testing.assert_equal([session.run(self.step) for _ in range(13)], wanted[7:])
        request = _wire.delimited(1, (SAMPLES / "handle").read_bytes())
        fetched = call(self.relay, "RunStep", request + _wire.text(3, self.count.name))[1]
        self.assertEqual(tensors.decode(dict(_wire.fields(fetched))[2]), 42)
        numbers = [unbroken.run(self.numbers.get_next()) for _ in range(9)]
        self.saver.restore(unbroken, f"{SAMPLES}/place")
        self.assertEqual([unbroken.run(self.numbers.get_next()) for _ in range(2)], numbers[7:])


if __name__ == "__main__":
    unit.main()
