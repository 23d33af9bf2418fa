"""Queues, readers and lookup tables, with the handles of both versions."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, case, tf
from tests.ops.records import framed, write

VERSIONS = ["V1", "V2"]


class Ops(object):
    """Adds raw nodes of one version: `Ops(t, "V2").QueueSize(queue)`."""

    def __init__(self, t, version):
        self._t, self._suffix = t, version.replace("V1", "")

    def __getattr__(self, name):
        return lambda *inputs, **attributes: self._t.op(name + self._suffix, *inputs, **attributes)


@case(each=VERSIONS)
def fifo_queue(t, version):
    ops, types = Ops(t, version), {"component_types": [tf.float32, tf.string]}
    queue = ops.FIFOQueue(shapes=[[2], []], capacity=9, **types)
    t.run(ops.QueueEnqueue(queue, [t.normal(2), t.sample(object)]))
    t.run(ops.QueueEnqueueMany(queue, [t.normal(5, 2), t.sample(object, 5)]))
    t.error(ops.QueueEnqueue(queue, [t.normal(3), t.sample(object)]), match="Shape mismatch")
    t.error(ops.QueueEnqueueMany(queue, [t.normal(1, 2), t.sample(object, 2)]))
    t.run([ops.QueueSize(queue), ops.QueueIsClosed(queue)])
    t.run(ops.QueueDequeue(queue, **types))
    for count in (np.int32(2), 0, 1):
        t.run(ops.QueueDequeueMany(queue, count, **types))
    t.run(ops.QueueClose(queue))
    t.error(ops.QueueClose(queue))
    t.error(ops.QueueEnqueue(queue, [t.normal(2), t.sample(object)]), match="is closed")
    t.error(ops.QueueDequeueMany(queue, 3, **types), match="insufficient elements")
    t.run(ops.QueueDequeueUpTo(queue, 3, **types))
    t.error(ops.QueueDequeueUpTo(queue, 3, **types))
    t.run([ops.QueueSize(queue), ops.QueueIsClosed(queue)])


@case(each=VERSIONS)
def other_queues(t, version):
    ops, types = Ops(t, version), {"component_types": [tf.int32]}
    padding = ops.PaddingFIFOQueue(shapes=[[None, 2]], **types)
    for rows in (1, 3, 0):
        t.run(ops.QueueEnqueue(padding, [t.integers(1, 9, rows, 2)]))
    t.run(ops.QueueDequeueMany(padding, 3, **types))

    shuffle = ops.RandomShuffleQueue(shapes=[[]], min_after_dequeue=5, seed=3, seed2=4, **types)
    t.run(ops.QueueEnqueueMany(shuffle, [np.arange(20, dtype=np.int32)]))
    t.run(ops.QueueDequeueMany(shuffle, 15, **types))
    t.run(ops.QueueClose(shuffle))
    t.run(ops.QueueDequeueUpTo(shuffle, 15, **types))

    priority = ops.PriorityQueue(shapes=[[]], **types)
    t.run(ops.QueueEnqueueMany(priority, [np.int64([5, -1, 9, 2]), np.int32([1, 2, 3, 4])]))
    t.run(ops.QueueDequeueMany(priority, 4, component_types=[tf.int64, tf.int32]))


@case
def staging_area(t):
    area = {"shared_name": "area"}
    t.run(t.op("Stage", [t.normal(2, 3)], **area))
    t.run(t.op("StageSize", dtypes=[tf.float32], **area))
    t.run(t.op("Unstage", dtypes=[tf.float32], **area))


def read_all(t, ops, reader, paths, count):
    names = ops.FIFOQueue(component_types=[tf.string], shapes=[[]])
    t.run(ops.QueueEnqueueMany(names, [np.array(paths, object)]))
    t.run(ops.QueueClose(names))
    read = ops.ReaderRead(reader, names)
    for _ in range(count):
        t.run(read)
    t.error(read, match="is closed")
    t.run([ops.ReaderNumRecordsProduced(reader), ops.ReaderNumWorkUnitsCompleted(reader)])


@case(each=["V1"], clients=["1.1"])
@case(each=["V2"])
def readers(t, version):
    ops = Ops(t, version)
    lines = [write("first.txt", b"head\r\na\n\nb"), write("second.txt", b"head\nc\n")]
    read_all(t, ops, ops.TextLineReader(skip_header_lines=1), lines, 4)
    read_all(t, ops, ops.WholeFileReader(), lines, 2)
    read_all(t, ops, ops.IdentityReader(), lines, 2)
    records = [write("records.gz", framed([b"one", b"", b"three"]), "GZIP")]
    read_all(t, ops, ops.TFRecordReader(compression_type="GZIP"), records, 3)
    sizes = {"header_bytes": 2, "record_bytes": 3, "footer_bytes": 1}
    fixed = [write("fixed", b"hh012345678f")]
    read_all(t, ops, ops.FixedLengthRecordReader(**sizes), fixed, 3)
    if version == "V2":
        read_all(t, ops, ops.FixedLengthRecordReader(hop_bytes=2, **sizes), fixed, 4)

    names, reader = ops.FIFOQueue(component_types=[tf.string]), ops.TextLineReader()
    t.run(ops.QueueEnqueueMany(names, [np.array(lines + [lines[0] + ".missing"], object)]))
    for _ in range(3):
        t.run(ops.ReaderReadUpTo(reader, names, np.int64(3)))
    t.run(ops.ReaderReset(reader))
    t.run(ops.ReaderNumRecordsProduced(reader))
    t.error(ops.ReaderRead(reader, names), match=".missing")


@case(each=["V1"], clients=["1.1"])
@case(each=["V2"])
def reader_goes_on_from_anothers_state(t, version):
    ops = Ops(t, version)
    names = ops.FIFOQueue(component_types=[tf.string])
    first, second = ops.IdentityReader(), ops.IdentityReader()
    t.run(ops.QueueEnqueueMany(names, [np.array([b"a", b"b"], object)]))
    t.run(ops.ReaderRead(first, names))
    t.run(ops.ReaderRestoreState(second, ops.ReaderSerializeState(first)))
    t.run(ops.ReaderRead(second, names))
    t.run(ops.ReaderNumRecordsProduced(second))


@case(clients=ALL_CLIENTS, v2=False)
def runners_batch_sparse_and_padded_rows(t):
    _, line = tf.TextLineReader().read(
        tf.train.string_input_producer([write("rows", b"a b\nc\nd e f\n")], 3, shuffle=False)
    )
    words = tf.string_split([line])
    batches = [
        tf.train.batch([words, words.values], 4, dynamic_pad=True, allow_smaller_final_batch=True),
    ]
    coordinator = tf.train.Coordinator()
    t.initialize()
    threads = [
        thread
        for session in (t.oracle, t.session)
        for thread in tf.train.start_queue_runners(session, coordinator)
    ]
    try:
        for _ in range(3):
            t.run(batches)
        t.error(batches)
    finally:
        coordinator.request_stop()
        coordinator.join(threads)


@case
def sparse_rows_through_a_map(t):
    handles = t.op(
        "AddManySparseToTensorsMap",
        np.int64([[0, 1], [2, 0], [2, 3]]),
        t.normal(3),
        np.int64([3, 4]),
        shared_name="map",
    )
    taken = t.op("TakeManySparseFromTensorsMap", handles[::-1], dtype=tf.float32, shared_name="map")
    t.run(taken)
    t.error(taken, {handles: [77]}, match="Unable to find")


@case(each=VERSIONS)
def hash_tables(t, version):
    ops, keys = Ops(t, version), np.array([b"a", b"b", b""], object)
    table = ops.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
    find = ops.LookupTableFind(table, np.array([[b"b", b"x"], [b"", b"a"]], object), np.int64(-1))
    t.error(find, match="Table not initialized")
    for _ in range(2):
        t.run(ops.InitializeTable(table, keys, np.int64([1, 2, 3])))
    t.run([find, ops.LookupTableSize(table), ops.LookupTableFind(table, keys[:0], np.int64(0))])
    t.error(ops.LookupTableFind(table, np.int64([1]), np.int64(0)))
    other = ops.HashTable(key_dtype=tf.int64, value_dtype=tf.float32)
    t.error(ops.InitializeTable(other, np.int64([1, 1]), t.normal(2)), match="different value")


@case(each=VERSIONS)
def tables_from_files(t, version):
    ops, path = Ops(t, version), write("vocabulary", b"the\t0.5\nof\t2\nand\t-1\n")

    def load(key_dtype, value_dtype, **attributes):
        table = ops.HashTable(key_dtype=key_dtype, value_dtype=value_dtype)
        return table, ops.InitializeTableFromTextFile(table, path, **attributes)

    for dtype, column, size in ((tf.int64, -1, -1), (tf.float32, 1, 2)):
        table, initializer = load(
            tf.string, dtype, key_index=0, value_index=column, vocab_size=size
        )
        t.run(initializer)
        t.run(ops.LookupTableFind(table, ["of", "and", "or"], tf.constant(9, dtype)))
    table, initializer = load(tf.int64, tf.string, key_index=-1, value_index=-2, offset=1)
    t.run(initializer)
    t.run(ops.LookupTableFind(table, np.int64([0, 1, 3]), "?"))
    t.error(load(tf.string, tf.int64, key_index=0, value_index=-1, vocab_size=5)[1], match="5")
    t.error(load(tf.string, tf.int64, key_index=0, value_index=1)[1], match="0.5")
    t.error(load(tf.string, tf.int64, key_index=2, value_index=-1)[1], match="columns")


@case(each=VERSIONS)
def mutable_tables(t, version):
    ops, types = Ops(t, version), {"key_dtype": tf.int64, "value_dtype": tf.float32}
    for table, shape in (
        (ops.MutableHashTable(**types), ()),
        (ops.MutableHashTableOfTensors(value_shape=[2], **types), (2,)),
    ):
        find = ops.LookupTableFind(table, np.int64([1, 2, 3, 4]), t.normal(*shape))
        t.run(find)
        t.run(ops.LookupTableInsert(table, np.int64([1, 2, 1]), t.normal(3, *shape)))
        t.run([find, ops.LookupTableSize(table)])
        if version == "V2":
            t.run(ops.LookupTableRemove(table, np.int64([2, 9])))
            t.run(find)
        t.run(ops.LookupTableImport(table, np.int64([4]), t.normal(1, *shape)))
        t.run([find, ops.LookupTableExport(table, Tkeys=tf.int64, Tvalues=tf.float32)])
        t.error(ops.LookupTableInsert(table, np.int64([1, 2]), t.normal(3, *shape)))
