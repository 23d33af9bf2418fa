"""Pipelines that work on several threads, or are divided among devices and workers."""

import os
import time

import numpy as np
from tensorflow.python.ops import data_flow_ops

from tests.ops.cases.data import CLIENTS, drain, pipelines
from tests.ops.cases.data_forms import NUMBERS, numbers, read_all
from tests.ops.harness import VERSION, case, tf
from tests.ops.records import framed, new_folder, write


def slow(i):
    """Takes long enough, on the host, for a map to use its threads."""
    text = tf.strings.as_string(tf.range(20000, dtype=tf.int64) + i)
    return tf.reduce_sum(tf.strings.to_hash_bucket_fast(text, 1000))


def read(t, dataset):
    iterator = tf.data.make_initializable_iterator(dataset)
    t.run(iterator.initializer)
    drain(t, iterator.get_next())


def values_on_target(t, dataset):
    iterator = tf.data.make_initializable_iterator(dataset.batch(100))
    t.on_target(iterator.initializer)
    return t.on_target(iterator.get_next()).tolist()


@pipelines
def maps_keep_their_order_and_their_errors(t, Dataset):
    def fails_at(bad):
        return lambda i: i + tf.to_int64(tf.check_numerics(0 / tf.to_float(i - bad), "bad"))

    yield Dataset.range(30).map(fails_at(5)).map(lambda i: slow(fails_at(11)(i)), 4)
    yield Dataset.range(30).apply(tf.data.experimental.map_and_batch(slow, 8, num_parallel_calls=2))


@case(clients=CLIENTS)
def threads_do_not_change_seeded_numbers(t):
    def draw(i):
        return tf.to_float(slow(i) % 2) + tf.random.uniform([], seed=3)

    alone, together = (
        values_on_target(t, tf.data.Dataset.range(40).map(draw, n)) for n in (None, 4)
    )
    assert alone == together and len(set(alone)) == 40


@case
def a_map_does_not_read_ahead_from_a_queue(t):
    queue = tf.FIFOQueue(9, tf.int64, [[]])
    dataset = tf.data.Dataset.range(9).map(lambda _: queue.dequeue()).map(slow, 4)
    iterator = tf.data.make_initializable_iterator(dataset)
    t.on_target([iterator.initializer, queue.enqueue_many([np.arange(9)])])
    element = iterator.get_next()
    for _ in range(3):
        t.on_target(element)
    assert t.on_target(queue.size()) == 6


@pipelines
def prefetches_keep_their_order_and_their_errors(t, Dataset):
    def fails_at_four(i):
        return slow(i) + tf.to_int64(tf.check_numerics(0 / tf.to_float(i - 4), "bad"))

    yield Dataset.range(12).map(fails_at_four).prefetch(3)
    yield Dataset.range(12).map(slow, 2).prefetch(100).batch(5).prefetch(-1)
    yield Dataset.range(4).map(slow).prefetch(1).repeat(2).take(7)


@case(clients=CLIENTS)
def a_prefetch_reads_between_steps(t):
    cache = os.path.join(new_folder(), "numbers")
    dataset = tf.data.Dataset.range(4).map(slow).cache(cache).prefetch(8).map(tf.negative)
    iterator = tf.data.make_initializable_iterator(dataset)
    t.on_target(iterator.initializer)
    element = iterator.get_next()
    for _ in range(3):
        t.on_target(element)
    # The file appears at the end of the pass, which no step has asked for.
    deadline = time.time() + 60
    while not os.path.exists(cache + ".berth-cache"):
        assert time.time() < deadline
        time.sleep(0.01)


@case(clients=CLIENTS)
def a_prefetch_that_finds_nothing_does_not_hold_up_a_new_pass(t):
    dataset = tf.data.Dataset.range(2**62).filter(lambda i: i + 0 * slow(i) < 1).prefetch(2)
    iterator = tf.data.make_initializable_iterator(dataset)
    element = iterator.get_next()
    for _ in range(3):
        t.on_target(iterator.initializer)
        assert t.on_target(element) == 0


@case(clients=CLIENTS)
def a_prefetch_does_not_read_a_variable_early(t):
    variable = tf.Variable(0, dtype=tf.int64, use_resource=True)
    dataset = tf.data.Dataset.range(9).map(lambda i: variable + 0 * slow(i)).prefetch(4)
    iterator = tf.data.make_initializable_iterator(dataset)
    t.on_target([variable.initializer, iterator.initializer])
    element, increment = iterator.get_next(), variable.assign_add(1)
    for count in range(6):
        assert t.on_target(element) == count
        time.sleep(0.02)
        t.on_target(increment)


@case(clients=["1.14"])
def batches_are_divided_among_workers(t):
    from tensorflow.python.data.experimental.ops import distribute  # Not in TensorFlow 1.1.

    rows = tf.data.Dataset.range(21)
    for batches in [
        rows.batch(4).map(lambda x: -x).repeat(2),
        tf.data.Dataset.zip((rows.padded_batch(6, []), rows.batch(2))),
        rows.apply(tf.data.experimental.map_and_batch(tf.square, 8)),
        tf.data.Dataset.range(2).flat_map(lambda _: rows.batch(10)),
    ]:
        read(t, distribute._RebatchDataset(batches, 2))
    odd = tf.data.make_initializable_iterator(distribute._RebatchDataset(rows.batch(5), 2))
    t.error(odd.initializer, match="not divisible")


@case(clients=["1.14"])
def files_are_divided_among_workers(t):
    from tensorflow.python.data.experimental.ops import distribute  # Not in TensorFlow 1.1.

    names = [write("part_%d" % i, framed([b"%d a" % i, b"%d b" % i])) for i in range(5)]
    files = tf.data.Dataset.from_tensor_slices(names).shuffle(5, seed=1)
    records = files.flat_map(tf.data.TFRecordDataset).map(tf.identity)
    own = values_on_target(t, distribute._AutoShardDataset(records, 2, 1))
    assert sorted(own) == [b"1 a", b"1 b", b"3 a", b"3 b"]
    read(t, distribute._AutoShardDataset(tf.data.Dataset.range(9).batch(2), 2, 1))


@case(clients=CLIENTS)
def pipelines_placed_on_devices_and_thread_pools(t):
    from tensorflow.python.data.ops import multi_device_iterator_ops  # Not in TensorFlow 1.1.

    read(t, tf.data.Dataset.range(4).apply(tf.data.experimental.prefetch_to_device("/cpu:0")))
    iterator = multi_device_iterator_ops.MultiDeviceIterator(tf.data.Dataset.range(4), ["/cpu:0"])
    t.run(iterator.initializer)
    drain(t, iterator.get_next())
    prefix = "Experimental" if VERSION == "1.14" else ""
    pool = t.op(prefix + "ThreadPoolHandle", num_threads=2, display_name="pool")
    read_all(t, t.op(prefix + "ThreadPoolDataset", numbers(), pool, **NUMBERS), **NUMBERS)


@case(clients=["1.14"])
def functions_of_rows(t):
    from tensorflow.python.data.experimental.ops import map_defun  # Not in TensorFlow 1.1.
    from tensorflow.python.eager import function

    gain = t.input(np.float32(3))
    specs = [tf.TensorSpec([2], tf.float32), tf.TensorSpec([], tf.int32)]
    each = function.defun(lambda x, i: (x * gain, x[i]), input_signature=specs)

    def mapped(rows, indices):
        arguments = [t.input(t.normal(rows, 2), static=False), t.input(indices, np.int32, False)]
        return map_defun.map_defun(each, arguments, [tf.float32] * 2, [[2], []])

    t.check(mapped(3, [1, 0, 1]))
    t.error(mapped(3, [1, 0]), match="same dimension 0")


@case(each=["", "ZLIB", "GZIP"], clients=CLIENTS)
def records_are_written(t, compression):
    path = os.path.join(new_folder(), "records")
    records = tf.data.Dataset.range(3000).map(lambda i: tf.strings.as_string(i, width=200))
    t.on_target(tf.data.experimental.TFRecordWriter(path, compression).write(records))
    written = list(tf.python_io.tf_record_iterator(path, tf.io.TFRecordOptions(compression)))
    assert written == [b"%200d" % i for i in range(3000)]


@case(clients=CLIENTS)
def record_input_gives_each_record_once_an_epoch(t):
    names = [write("input_%d" % i, framed([b"%d" % (3 * i + k) for k in range(3)])) for i in (0, 1)]
    source = data_flow_ops.RecordInput(names[0][:-1] + "*", batch_size=6, buffer_size=4, seed=1)
    batch = source.get_yield_op()
    for _ in range(2):
        assert sorted(map(int, t.on_target(batch))) == list(range(6))
