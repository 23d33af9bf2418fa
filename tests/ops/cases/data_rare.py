"""Datasets of tf.data.experimental and tf.contrib.data that few pipelines use."""

import numpy as np

from tests.ops.cases.data import pipelines
from tests.ops.cases.data_forms import NUMBERS, VECTORS, numbers, read_all
from tests.ops.harness import VERSION, case, tf
from tests.ops.records import write

PREFIX = "Experimental" if VERSION == "1.14" else ""


@pipelines
def reducers(t, Dataset):
    gain = t.input(3, np.int64)
    reducer = tf.data.experimental.Reducer(
        lambda key: (key * gain, 0.0), lambda s, x: (s[0] + x, s[1] + 1), lambda a, b: (a * gain, b)
    )
    for count in (7, 0):
        grouped = tf.data.experimental.group_by_reducer(lambda x: (9 - x) % gain, reducer)
        yield Dataset.range(count).apply(grouped)


@pipelines
def sparse_batches(t, Dataset):
    rows = Dataset.range(5).map(lambda x: tf.fill([x, 2], x))
    for shape in ([4, 2], [None, 3], [2, 2]):
        batched = rows.apply(tf.data.experimental.dense_to_sparse_batch(2, shape))
        yield batched.take(2 if shape[0] == 2 else 3).map(
            lambda x: (x.indices, x.values, x.dense_shape)
        )
    indices = t.input([[0, 1], [0, 2], [2, 0]], np.int64)
    yield Dataset.from_sparse_tensor_slices(tf.SparseTensor(indices, t.input(t.normal(3)), [4, 3]))


@pipelines
def matching(t, Dataset):
    from tensorflow.python.data.experimental.ops import matching_files  # Not in TensorFlow 1.1.

    folder = [write("match_" + name, b"") for name in ("a1", "a2", "b1")][0][: -len("a1")]
    yield matching_files.MatchingFilesDataset([folder + "b*", folder + "c*", folder + "a?"])


@case(clients=["1.14", "2.19"])
def sliding(t):
    for size, shift, stride in [(2, 1, 1), (2, 3, 2), (9, 1, 1)]:
        name = PREFIX + "SlidingWindowDataset"
        read_all(t, t.op(name, numbers(), size, shift, stride, **VECTORS), **VECTORS)
    read_all(t, t.op(PREFIX + "NonSerializableDataset", numbers(), **NUMBERS), **NUMBERS)


@case
def stated_cardinality(t):
    evens = tf.data.Dataset.range(6).filter(lambda x: x % 2 < 1)
    for count in (3, 2, 4):
        stated = evens.apply(tf.data.experimental.assert_cardinality(count))
        t.check(stated.cardinality())
        t.step(stated.reduce(np.int64(0), lambda total, x: total + x))


@case
def second_versions(t):
    Dataset = tf.data.Dataset
    for anew in (False, True):
        words = Dataset.random(5, rerandomize_each_iteration=anew).take(2).repeat(2)
        read_all(t, words._variant_tensor, **NUMBERS)
    for drop in (False, True):
        read_all(t, Dataset.range(8).batch(4).rebatch(3, drop)._variant_tensor, **VECTORS)
    seeds = t.op("DummySeedGenerator")
    shuffled = t.op("ShuffleAndRepeatDatasetV2", numbers(), 3, 1, 2, 2, seeds, **NUMBERS)
    read_all(t, shuffled, **NUMBERS)
    function = Dataset.range(5).flat_map(Dataset.range)._dataset._map_func.function
    mixed = t.op(
        "ParallelInterleaveDataset", numbers(), [], 1, 2, False, 1, 1, f=function, **NUMBERS
    )
    read_all(t, mixed, **NUMBERS)


@case
def reducer_by_its_new_name(t):
    """Python still builds the experimental op."""
    reducer = tf.data.experimental.Reducer(lambda key: key, lambda s, x: s + x, lambda s: -s)
    grouped = tf.data.experimental.group_by_reducer(lambda x: x % 2, reducer)
    built = tf.data.Dataset.range(5).apply(grouped)._dataset
    names = ["key_func", "init_func", "reduce_func", "finalize_func"]
    functions = {name: getattr(built, "_" + name).function for name in names}
    dataset = t.op("GroupByReducerDataset", numbers(), [], [], [], [], **functions, **NUMBERS)
    read_all(t, dataset, **NUMBERS)


@case(each=["AnonymousIterator", "AnonymousIteratorV2"])
def anonymous(t, name):
    made = tf.nest.flatten(t.op(name, **NUMBERS))
    with tf.control_dependencies([t.op("MakeIterator", numbers(), made[0])]):
        first = t.op("IteratorGetNext", made[0], **NUMBERS)
    with tf.control_dependencies(first):
        second = t.op("IteratorGetNext", made[0], **NUMBERS)
    with tf.control_dependencies(second):
        deleted = [t.op("DeleteIterator", *made)] if len(made) > 1 else []
    for _ in range(2):
        t.run([first, second, deleted])


@case(clients=["1.14", "2.19"], v2=False)
def iterator_goes_on_from_anothers_place(t):
    dataset = tf.data.Dataset.range(9).shuffle(4, seed=1).map(lambda x: 2 * x).batch(2)
    first, second = (tf.data.make_initializable_iterator(dataset) for _ in range(2))
    t.run(first.initializer)
    t.run(second.initializer)
    t.run(first.get_next())
    place = t.op("SerializeIterator", first._iterator_resource)
    t.run(t.op("DeserializeIterator", second._iterator_resource, place))
    for _ in range(3):
        t.run(second.get_next())


@case(clients=["1.14"], v2=False)
def statistics(t):
    aggregator = tf.data.experimental.StatsAggregator()
    options = tf.data.Options()
    options.experimental_stats.aggregator = aggregator
    options.experimental_stats.prefix = "input"
    options.experimental_stats.latency_all_edges = False
    rows = tf.data.Dataset.range(5).map(lambda x: tf.fill([x], x))
    rows = rows.apply(tf.data.experimental.bytes_produced_stats("bytes"))
    rows = rows.apply(tf.data.experimental.latency_stats("time")).with_options(options)
    iterator = tf.data.make_initializable_iterator(rows)
    t.run(iterator.initializer)
    for _ in range(3):
        t.run(iterator.get_next())
    theirs, ours = (
        {v.tag: v.histo for v in tf.Summary.FromString(side.run(aggregator.get_summary())).value}
        for side in (t.oracle, t.session)
    )
    assert ours["input::bytes"] == theirs["input::bytes"]
    assert ours["input::time"].num == theirs["input::time"].num == 3
