"""Critical sections, and the accumulators of SyncReplicasOptimizer."""

import threading

import numpy as np

from tests.ops.harness import ALL_CLIENTS, case, tf


@case(clients=["1.14", "2.19"])
def critical_sections(t):
    section, total = tf.CriticalSection(), tf.Variable(1.0, use_resource=True)
    amount = t.input(np.float32(2))

    def add():
        with tf.control_dependencies([total.assign(total + tf.check_numerics(amount, "bad"))]):
            return tf.identity(amount)

    twice = [section.execute(add), section.execute(add)]
    t.initialize()
    t.run(twice)
    t.error(twice, {amount: np.nan})
    t.run(twice)
    t.run(total)


@case
def waiting_for_a_section(t):
    """A step that waits inside a section keeps others out of it."""
    section, queue = tf.CriticalSection(), tf.FIFOQueue(1, tf.int32, [])
    entered = tf.FIFOQueue(1, tf.int32, [])

    def wait():
        with tf.control_dependencies([entered.enqueue(0)]):
            return queue.dequeue()

    holding, size = section.execute(wait), section.execute(queue.size)
    signal, release = entered.dequeue(), queue.enqueue(7)
    holder = threading.Thread(target=t.on_target, args=[holding])
    holder.start()
    t.on_target(signal)
    try:
        t.session.run(size, options=tf.RunOptions(timeout_in_ms=200))
        raise AssertionError("two steps were in the section")
    except tf.errors.DeadlineExceededError:
        pass
    finally:
        t.on_target(release)
        holder.join()
    assert t.on_target(size) == 0


@case(clients=ALL_CLIENTS, v2=False)
def dense_accumulator(t):
    accumulator = tf.ConditionalAccumulator(tf.float32, [None, 2])

    def apply(step, *shape):
        return accumulator.apply_grad(t.input(t.normal(*shape), static=False), step)

    t.run(accumulator.set_global_step(3))
    for step in (3, 2, 4):
        t.run(apply(step, 3, 2))
    t.error(apply(3, 4, 2), match="Shape mismatch")
    t.run(accumulator.num_accumulated())
    t.error(accumulator.take_grad(0), match="must be positive")
    t.run(accumulator.take_grad(1))
    for step in (3, 4):
        t.run(apply(step, 1, 2))
    t.run(accumulator.take_grad(1))


@case(clients=ALL_CLIENTS, v2=False)
def sparse_accumulator(t):
    for shape in ([6, 2], None):
        accumulator = tf.SparseConditionalAccumulator(tf.float32, shape)
        for rows in ([0, 4], [1, 4, 5]):
            t.run(accumulator.apply_grad(rows, t.input(t.normal(len(rows), 2)), [6, 2]))
        t.error(accumulator.apply_grad([0], t.input(t.normal(1, 3), static=False)))
        t.run(list(accumulator.take_grad(2)))


@case(clients=["1.14", "2.19"])
def summing_accumulator(t):
    accumulator = tf.ConditionalAccumulator(tf.float64, [], reduction_type="SUM")
    for _ in range(2):
        t.run(accumulator.apply_grad(t.input(t.normal(dtype=np.float64))))
    t.run(accumulator.take_grad(2))


@case
def tensors_by_handle(t):
    handle = t.op("GetSessionHandle", np.arange(3.0))
    kept = t.input(t.on_target(tf.identity(handle)), object)
    read = t.op("GetSessionTensor", kept, dtype=tf.float64)
    assert t.on_target(read * 2).tolist() == [0, 2, 4]
    t.on_target(t.op("DeleteSessionTensor", kept))
    t.error(read, match="not in the session store")


@case(clients=["1.14"], v2=False)
def figures_of_memory(t):
    weights = tf.Variable(tf.ones([1 << 20]))
    t.on_target(weights.initializer)
    stats = tf.contrib.memory_stats
    used, peak, limit = t.on_target([stats.BytesInUse(), stats.MaxBytesInUse(), stats.BytesLimit()])
    assert 4 << 20 <= used <= peak < limit


@case
def collectives(t):
    """TensorFlow needs a device for each member, so NumPy is the oracle."""
    group = {"group_size": 3, "group_key": 1}
    parts = t.normal(3, 4)
    for key, (merge, final, expected) in enumerate(
        [("Add", "Div", parts.mean(0)), ("Max", "Id", parts.max(0))]
    ):
        how = dict(group, instance_key=key, merge_op=merge, final_op=final, subdiv_offsets=[0])
        members = [t.op("CollectiveReduce", part, **how) for part in parts]
        np.testing.assert_allclose(t.on_target(members), [expected] * 3, rtol=1e-6)
    how = dict(group, instance_key=7, shape=[4])
    members = [t.op("CollectiveBcastRecv", T=tf.float32, **how) for _ in range(2)]
    members.append(t.op("CollectiveBcastSend", parts[0], **how))
    np.testing.assert_array_equal(t.on_target(members), [parts[0]] * 3)
    with np.testing.assert_raises_regex(tf.errors.UnimplementedError, "all its members"):
        t.on_target(members[0])
