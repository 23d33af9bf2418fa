"""Staging areas and maps, barriers, and steps with several blocking ops."""

import numpy as np
from tensorflow.python.ops import data_flow_ops

from tests.ops.harness import ALL_CLIENTS, case, ints, tf

CLIENTS = ["1.14", "2.19"]


@case(clients=CLIENTS)
def peeking_at_a_staging_area(t):
    area = data_flow_ops.StagingArea([tf.float32, tf.string])
    for size in 2, 3:
        t.run(area.put([t.input(t.normal(size)), t.input(b"text", object)]))
    t.run([area.peek(1), area.peek(0), area.size()])
    t.run(area.clear())
    t.run(area.size())


@case(each=[False, True], clients=CLIENTS)
def staging_maps(t, ordered):
    area = data_flow_ops.MapStagingArea([tf.float32, tf.int32], ordered=ordered)
    key, sizes = t.input(7, np.int64), [area.size(), area.incomplete_size()]
    first = area.put(key, [t.input(t.normal(2))], [0])
    t.run(first)
    t.error(first, match="already initialized")
    t.run(sizes)
    t.run(area.put(key, [tf.constant(5)], [1]))
    t.run([area.peek(key), sizes])
    t.run(area.get(key, [1]))
    t.error(area.get(key, [1]), match="already been removed")
    t.run(area.get(key, [0]))
    for number in (9, 3, 4) if ordered else (9,):
        t.run(area.put(key, [tf.constant(1.5), tf.constant(number)], [0, 1]), {key: number})
    t.run(area.get())
    t.run(area.clear())
    t.run(sizes)


@case(clients=CLIENTS, v2=False)
def barriers(t):
    barrier = data_flow_ops.Barrier([tf.float32, tf.int32], [[2], []])
    sizes = [barrier.ready_size(), barrier.incomplete_size()]
    for key in "abc":
        t.run(barrier.insert_many(0, [key], t.input(t.normal(1, 2))))
    t.error(barrier.insert_many(0, ["a"], t.input(t.normal(1, 2))), match="already has a value")
    t.run(barrier.insert_many(1, ["c", "a"], [1, 2]))
    t.run(sizes)
    t.run(barrier.take_many(2))
    t.run(barrier.close())
    t.error(barrier.insert_many(1, ["new"], [1]), match="is closed")
    t.error(barrier.take_many(2), match="insufficient elements")
    t.run(barrier.insert_many(1, ["b"], [3]))
    t.run(barrier.take_many(5, allow_small_batch=True))
    t.run(sizes)


@case(clients=ALL_CLIENTS)
def a_step_makes_room_for_its_own_enqueue(t):
    queue = tf.FIFOQueue(2, tf.int32, [[]])
    t.run([queue.enqueue_many([ints(1, 2, 3, 4, 5)]), queue.dequeue_many(3)])
    t.run([queue.enqueue(6), queue.dequeue()])
    t.run(queue.dequeue_many(2))


@case(clients=ALL_CLIENTS)
def a_step_feeds_its_own_dequeue(t):
    first, second = tf.FIFOQueue(1, tf.int32, [[]]), tf.FIFOQueue(1, tf.int32, [[]])
    result = second.dequeue()
    t.run([result, second.enqueue(first.dequeue() + 1), first.enqueue(4)])


@case
def a_step_ends_only_when_its_enqueue_has(t):
    full, other = tf.FIFOQueue(1, tf.int32, [[]]), tf.FIFOQueue(1, tf.int32, [[]])
    t.on_target(full.enqueue(1))
    try:
        t.session.run([full.enqueue(2), other.enqueue(3)], options=tf.RunOptions(timeout_in_ms=200))
        raise AssertionError("the queue took more than its capacity")
    except tf.errors.DeadlineExceededError:
        pass
    assert t.on_target([full.dequeue(), other.size()]) == [1, 1]
    assert t.on_target(full.size()) == 0
