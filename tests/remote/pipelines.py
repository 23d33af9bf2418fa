"""A dataset for each kind of stage that has state."""

import gzip
from pathlib import Path

import numpy as np

from tests.harness.tf1 import tf

Dataset, experimental = tf.data.Dataset, tf.data.experimental


def write_files(folder):
    lines = "".join(f"{number},{number * number}\n" for number in range(9))
    for name in "a.csv", "b.csv":
        Path(folder, name).write_text(lines)
    Path(folder, "c.gz").write_bytes(gzip.compress(lines.encode()))


def noisy(x):
    return tf.cast(x, tf.float32) + tf.random.uniform([], seed=3)


def slow_zero(x):
    """Takes long enough for a map to work ahead."""
    return tf.reduce_min(tf.strings.to_hash_bucket_fast(tf.as_string(x + np.arange(9999)), 2))


def pipelines(folder):
    """Each is endless, and its elements are dense. `folder` has had write_files."""
    ten, files = Dataset.range(10), [f"{folder}/a.csv", f"{folder}/b.csv"]
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(*np.int64([[1], [7]])), -1
    )
    sparse = Dataset.from_tensor_slices(tf.SparseTensor([[0, 1], [2, 0]], [4, 5], [3, 2]))
    reducer = experimental.Reducer(lambda _: np.int64(0), tf.add, lambda total: total)
    finite = {
        "shuffle": ten.shuffle(4, seed=1),
        "same shuffle": ten.shuffle(4, seed=1, reshuffle_each_iteration=False).batch(3),
        "shuffle and repeat": ten.apply(experimental.shuffle_and_repeat(4, 2, seed=5)),
        "random map": ten.map(noisy),
        "parallel map": ten.map(lambda x: x + slow_zero(x), 2),
        "table": ten.map(table.lookup),
        "filter": ten.filter(lambda x: x % 3 > 0).skip(1).take(4),
        "scan": ten.apply(experimental.scan(np.int64(0), lambda s, x: (s + x, s))),
        "unique": ten.map(lambda x: x * x % 7).apply(experimental.unique()),
        "interleave": ten.interleave(lambda x: Dataset.range(x).shuffle(2, seed=4), 3, 2),
        "window": ten.window(3, 2).flat_map(lambda window: window.map(noisy)),
        "unbatch": ten.batch(4).apply(experimental.unbatch()).shard(2, 1),
        "padded": ten.map(lambda x: tf.range(x)).padded_batch(3, [None]),
        "groups": ten.apply(experimental.group_by_window(lambda x: x % 3, lambda _, d: d, 2)),
        "reducer": ten.apply(experimental.group_by_reducer(lambda x: x % 4, reducer)),
        "zip": Dataset.zip((ten.concatenate(ten), experimental.RandomDataset(7))),
        "choice": experimental.choose_from_datasets([ten, ten], Dataset.range(2).repeat(6)),
        "cache": ten.shuffle(10, seed=6).cache(),
        "sparse": sparse.batch(2).repeat(3).shuffle(3, seed=2).map(tf.sparse.to_dense),
        "lines": tf.data.TextLineDataset(files),
        "compressed": tf.data.TextLineDataset(f"{folder}/c.gz", "GZIP"),
        "csv": experimental.CsvDataset(files, [0, 0], header=True),
        "fixed": tf.data.FixedLengthRecordDataset(files[0], 1, 2).batch(5),
        "errors": ten.map(lambda x: 6 // (x % 3)).apply(experimental.ignore_errors()),
    }
    return {name: dataset.repeat() for name, dataset in finite.items()}
