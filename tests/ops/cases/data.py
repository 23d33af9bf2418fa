"""tf.data pipelines and iterators, as the clients' own libraries build them."""

import numpy as np

from tests.ops.harness import ALL_TYPES, case, tf
from tests.ops.records import EXAMPLES, FEATURES, framed, write

CLIENTS = ["1.14", "2.19"]


def pipelines(build):
    """Registers a case that drains each dataset of `build(t, Dataset)`."""

    def drain_all(t):
        for dataset in build(t, tf.data.Dataset):
            iterator = tf.data.make_initializable_iterator(dataset)
            t.run(iterator.initializer)
            drain(t, iterator.get_next())

    drain_all.__name__, drain_all.__module__ = build.__name__, build.__module__
    return case(drain_all, clients=CLIENTS)


def drain(t, element):
    """Compares every element and error up to the end, which must come at the same place."""
    for _ in range(100):
        if isinstance(t.step(element), tf.errors.OutOfRangeError):
            return
    raise AssertionError("the dataset does not end")


def parts(*values):
    return tuple(tf.nest.flatten(values, expand_composites=True))


@pipelines
def sources(t, Dataset):
    yield Dataset.from_tensor_slices(tuple(t.input(t.sample(dtype, 3, 2)) for dtype in ALL_TYPES))
    yield Dataset.from_tensor_slices(t.input(t.normal(0, 2)))
    yield Dataset.from_tensors({"a": t.input(t.normal(2)), "b": "text"})
    for bounds in ((4,), (5, -3, -3), (2, 2), (2, 9, 3), (3, 1)):
        yield Dataset.range(*[t.input(bound, np.int64) for bound in bounds])


@pipelines
def sequencing(t, Dataset):
    five = Dataset.range(5)
    for count in (0, 2, 9, -1):
        yield five.take(count).concatenate(five.skip(count))
    yield five.repeat(2).shard(3, 1).prefetch(1)
    yield five.repeat().take(7).concatenate(five.take(0).repeat()).concatenate(five.repeat(0))
    yield Dataset.zip((five, five.skip(2))).apply(tf.data.experimental.enumerate_dataset(3))
    yield five.shuffle(5, seed=1).cache().repeat(2)
    yield tf.data.experimental.choose_from_datasets(
        [five, five.skip(4)], Dataset.range(2).repeat(4)
    )
    yield tf.data.experimental.sample_from_datasets([five, five.skip(2)], seed=2)
    options = tf.data.Options()
    options.experimental_threading.max_intra_op_parallelism = 1
    options.experimental_threading.private_threadpool_size = 1
    yield five.with_options(options)


@pipelines
def shuffling(t, Dataset):
    numbers = Dataset.range(9)
    for size in (1, 4, 20):
        yield numbers.shuffle(size, seed=5).batch(9).repeat(3)
        yield numbers.shuffle(size, seed=5).repeat(3).batch(9)
    yield numbers.shuffle(4, seed=5).repeat(1).batch(9)
    yield numbers.shuffle(4, seed=5, reshuffle_each_iteration=False).repeat(2).batch(9)
    yield numbers.apply(tf.data.experimental.shuffle_and_repeat(4, 3, seed=6)).batch(9)


@pipelines
def mapping(t, Dataset):
    five, gain = Dataset.range(5), t.input(3, np.int64)
    yield five.map(lambda x: (x * gain, tf.as_string(x))).filter(lambda x, _: x % 2 < 1)
    yield five.map(lambda x: tf.range(x), num_parallel_calls=2)
    yield five.apply(tf.data.experimental.map_and_batch(lambda x: x + gain, 2))
    yield five.apply(tf.data.experimental.scan(np.int64(1), lambda s, x: (s + x, s * gain)))
    yield five.apply(tf.data.experimental.take_while(lambda x: x < gain))
    yield five.map(lambda x: x // 2).apply(tf.data.experimental.unique())
    failing = five.map(lambda x: tf.check_numerics(1 / (tf.cast(x, tf.float32) - 2), "pole"))
    yield failing
    yield failing.apply(tf.data.experimental.ignore_errors())


@pipelines
def interleaving(t, Dataset):
    def counting(x):
        return Dataset.range(10 * x, 10 * x + x % 4)

    seven = Dataset.range(7)
    yield seven.flat_map(counting).batch(20)
    for cycle, block in ((2, 1), (3, 2), (9, 1)):
        yield seven.interleave(counting, cycle, block).batch(20)
        yield seven.interleave(counting, cycle, block, num_parallel_calls=2).batch(20)
        yield seven.apply(tf.data.experimental.parallel_interleave(counting, cycle, block)).batch(
            20
        )


@pipelines
def grouping(t, Dataset):
    seven = Dataset.range(7)
    rows = seven.map(lambda x: tf.range(x % 4))
    for drop in (False, True):
        yield seven.batch(3, drop)
        yield rows.padded_batch(3, [None], np.int64(-1), drop)
        for window in ((3, None, 1), (3, 1, 2), (2, 5, 1)):
            yield seven.window(*window, drop_remainder=drop).flat_map(lambda w: w.batch(9))
    yield rows.batch(2)
    yield rows.padded_batch(2, [2])
    yield rows.map(lambda x: tf.as_string(x[:, None] + x)).padded_batch(4, [None, 5])
    yield rows.apply(tf.data.experimental.unbatch())
    yield rows.apply(tf.data.experimental.bucket_by_sequence_length(tf.size, [2], [3, 2]))


@pipelines
def files(t, Dataset):
    records, text = framed([b"one", b"", b"x" * 600000]), b"a\r\n\nlast"
    for kind in ("", "GZIP", "ZLIB"):
        yield tf.data.TFRecordDataset([write("records" + kind, records, kind)] * 2, kind)
        yield tf.data.TextLineDataset(write("lines" + kind, text, kind), kind)
        fixed = write("fixed" + kind, b"hh012345f", kind)
        yield tf.data.FixedLengthRecordDataset(fixed, 3, 2, 1, compression_type=kind)
    yield tf.data.TextLineDataset(write("empty", b""))
    yield tf.data.TFRecordDataset(write("cut", records[:-9]))
    yield tf.data.TFRecordDataset(write("damaged", records.replace(b"one", b"two")))
    yield Dataset.list_files(fixed[: -len("ZLIB")] + "*", seed=1)


@pipelines
def parsed_files(t, Dataset):
    examples = tf.data.TFRecordDataset(write("examples", framed(EXAMPLES)))
    yield examples.map(lambda record: tf.parse_single_example(record, FEATURES)).batch(2)
    yield examples.batch(2).apply(tf.data.experimental.parse_example_dataset(FEATURES))
    table = write("table.csv", b'id,name,score\n1,"a\nb",0.5\n2,,\n')
    yield tf.data.experimental.CsvDataset(table, [tf.int32, "?", 1.0], header=True)
    yield tf.data.experimental.CsvDataset(table, [0, 1.0], header=True, select_cols=[0, 2])


@pipelines
def sparse_elements(t, Dataset):
    matrix = tf.SparseTensor([[0, 1], [2, 0], [2, 2]], t.input(t.normal(3)), [4, 3])
    yield Dataset.from_tensor_slices(matrix)
    yield Dataset.from_tensor_slices(matrix).batch(2).batch(2)
    yield Dataset.from_tensors(matrix).apply(tf.data.experimental.unbatch())


@case
def sparse_strings(t):
    matrix = tf.SparseTensor([[0, 1], [2, 0]], t.input(t.normal(2)), [3, 2])
    t.check(tf.deserialize_many_sparse(tf.serialize_many_sparse(matrix), tf.float32))
    t.check(t.op("DeserializeSparse", tf.serialize_sparse(matrix), dtype=tf.float32))
    t.error(t.op("DeserializeSparse", tf.serialize_sparse(matrix), dtype=tf.int32))


@case
def ragged_elements(t):
    rows = tf.data.Dataset.from_tensor_slices(tf.ragged.constant([[[1], [2, 3]], [], [[], [4]]]))
    ranges = tf.data.Dataset.range(5).map(tf.range)
    for dataset in (rows, rows.batch(2), rows.batch(1).batch(2), ranges.ragged_batch(2)):
        drain(t, parts(tf.data.make_one_shot_iterator(dataset).get_next()))


@case(clients=CLIENTS)
def iterators(t):
    Dataset = tf.data.Dataset
    once = tf.data.make_one_shot_iterator(Dataset.range(4).map(tf.square))
    shared = tf.data.Iterator.from_structure(tf.int64, [])
    element = shared.get_next()
    t.error(element, match="has not been initialized")
    for stop in (2, 3):
        t.run(shared.make_initializer(Dataset.range(stop)))
        drain(t, element)
    t.error(element, match="End of sequence")

    t.run(shared.make_initializer(Dataset.range(10, 20)))
    handles = tf.stack([once.string_handle(), shared.string_handle()])
    for which in (0, 1, 0):
        chosen = tf.data.Iterator.from_string_handle(handles[t.input(which)], tf.int64, [])
        t.run(chosen.get_next())
    handle = tf.placeholder(tf.string, [])
    fed = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    assert t.on_target(fed, {handle: t.on_target(handles)[1]}) == 11
    t.error(fed, {handle: "nonsense"})


@case(clients=CLIENTS)
def optional_elements(t):
    iterator = tf.data.make_one_shot_iterator(tf.data.Dataset.range(3).batch(2))
    optional = tf.data.experimental.get_next_as_optional(iterator)
    value = tf.cond(optional.has_value(), optional.get_value, lambda: tf.zeros([0], tf.int64))
    for _ in range(4):
        t.run(value)
    t.error(optional.get_value(), match="does not have a value")


@case
def loops_over_a_dataset(t):
    @tf.function(autograph=False)
    def total(stop):
        iterator = iter(tf.data.Dataset.range(stop).shuffle(4, seed=1).cache().batch(2))

        def add(so_far, _):
            optional = iterator.get_next_as_optional()
            more = optional.has_value()
            return tf.cond(more, lambda: 2 * so_far + optional.get_value()[0], lambda: so_far), more

        return tf.while_loop(lambda _, more: more, add, (next(iterator)[0], True))[0]

    for stop in (7, 2):
        t.run(total(t.input(stop, np.int64)))


@case(clients=CLIENTS)
def captured_state(t):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), -1)
    offset = tf.Variable(10, use_resource=True)
    words = tf.data.Dataset.from_tensor_slices(["b", "x", "a"])
    iterator = tf.data.make_initializable_iterator(words.map(lambda w: table.lookup(w) + offset))
    t.initialize()
    t.run([iterator.initializer, tf.tables_initializer()])
    t.run(iterator.get_next())
    t.run(offset.assign(20))
    t.run(iterator.initializer)  # TensorFlow may have read ahead.
    drain(t, iterator.get_next())


@case(clients=CLIENTS)
def whole_datasets(t):
    five = tf.data.Dataset.range(t.input(5, np.int64))
    t.run(five.reduce(np.int64(0), lambda total, x: total + x))
    t.run(tf.data.experimental.get_single_element(five.batch(9)))
    for dataset in (five, five.take(0)):
        t.error(tf.data.experimental.get_single_element(dataset))
    datasets = [five.batch(2), five.repeat(), five.filter(lambda x: x > 1), five.skip(2).repeat(3)]
    datasets += [five.concatenate(five).take(7), tf.data.Dataset.zip((five, five.repeat()))]
    t.run([tf.data.experimental.cardinality(dataset) for dataset in datasets])
    for dataset in (five.batch(t.input(0, np.int64)), five.shuffle(t.input(0, np.int64))):
        t.error(tf.data.make_initializable_iterator(dataset).initializer)
