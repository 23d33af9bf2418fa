"""Fingerprints, ragged features, and the tables that look them up."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, VERSION, case, ints, tf

METHOD = np.array(b"farmhash64", object)


@case(clients=["1.14", "2.19"])
def fingerprints(t):
    for dtype in (np.uint8, np.float32, np.int64, object):
        for shape in [(3,), (2, 1), (2, 5, 9)]:
            t.check(t.op("Fingerprint", t.sample(dtype, *shape), METHOD))
    t.error(t.op("Fingerprint", t.normal(2), np.array(b"md5", object)), match="Unsupported method")


def ragged(t, values, *splits):
    return tf.RaggedTensor.from_row_splits(t.input(values), t.input(splits, np.int64), False)


@case
def ragged_crosses(t):
    words, numbers = ragged(t, t.sample(object, 4), 0, 2, 2, 4), t.sample(np.int64, 5)
    sparse = ragged(t, numbers, 0, 1, 3, 5).to_sparse()
    dense = t.input(t.sample(object, 3, 2))
    for features in [words], [dense, words, sparse], [sparse, ragged(t, numbers, 0, 3, 4, 5)]:
        for crossed in (
            tf.ragged.cross(features),
            tf.ragged.cross_hashed(features),
            tf.ragged.cross_hashed(features, 50, hash_key=7),
        ):
            t.check([crossed.values, crossed.row_splits])
    short = tf.placeholder_with_default(t.input(t.sample(object, 1, 2)), [None, 2])
    t.error(tf.ragged.cross([words, short]).values, match="same batch dimension")


@case
def ragged_rows_filled(t):
    for rows, count in [([0, 0, 3], 5), ([0, 1, 2], 3), ([], 2)]:
        values, fill = t.input(t.normal(len(rows))), t.input(t.normal())
        filled = t.op("RaggedFillEmptyRows", np.int64(rows), values, np.int64(count), fill)
        t.check(list(filled))
        gradient = t.normal(len(rows) + count - len(set(rows)))
        t.check(list(t.op("RaggedFillEmptyRowsGrad", filled[3], gradient)))
    t.error(t.op("RaggedFillEmptyRows", np.int64([4]), t.normal(1), np.int64(2), fill)[0])


@case
def gradient_of_packed_rows(t):
    def gradient(packed, *shape):
        splits = ints(0, 2, 2, 5, dtype=np.int64)
        name = "RaggedTensorToVariantGradient"
        return t.op(name, packed, splits, ints(*shape), Tvalues=tf.float32)

    rows = ragged(t, t.normal(5, 2), 0, 2, 2, 5)
    t.check(gradient(rows._to_variant(batched_input=True), 5, 2))


@case(clients=ALL_CLIENTS)
def dense_tables(t):
    """The first version of the op works only in TensorFlow 1.1."""
    version = "" if VERSION == "1.1" else "V2"
    markers = [tf.constant(key, tf.int64) for key in ([-1, -2] if version else [-1])]
    handle = t.op(
        "MutableDenseHashTable" + version,
        *markers,
        value_dtype=tf.float32,
        value_shape=[2],
        shared_name="dense",
        initial_num_buckets=8,
    )

    def table(name, *inputs, **attributes):
        return t.op("LookupTable" + name + version, handle, *inputs, **attributes)

    found = table("Find", np.int64([5, 9, 7]), np.float32([0, -1]))
    t.run(table("Insert", np.int64([5, 7, 5]), t.normal(3, 2)))
    t.run([found, table("Size")])
    t.error(table("Insert", np.int64([-1]), t.normal(1, 2)), match="empty_key")
    exported = list(table("Export", Tkeys=tf.int64, Tvalues=tf.float32))
    buckets, own = t.oracle.run(exported), t.on_target(exported)
    t.run(table("Insert", np.int64([9]), t.normal(1, 2)))
    t.run(table("Import", *buckets))
    expected = t.run([found, table("Size")])[0]
    t.run(table("Import", *own))
    t.run([found, table("Size")])
    assert (t.on_target(found) == expected).all()


@case
def dense_table_of_words(t):
    table = tf.lookup.experimental.DenseHashTable(
        tf.string, tf.int64, -1, "", "$", initial_num_buckets=8
    )
    words = t.input([b"a", b"b", b"c"], object)
    t.run(table.insert(words, t.input([1, 2, 3], np.int64)))
    t.run(table.remove(words[:1]))
    t.run([table.lookup(words), table.size()])
    t.run(
        table.insert(t.input([b"%d" % i for i in range(50)], object), t.input(range(50), np.int64))
    )
    buckets = t.on_target(list(table.export()))
    t.run(t.op("LookupTableImportV2", table.resource_handle, *buckets))
    t.run([table.lookup(t.input([b"%d" % i for i in range(60)], object)), table.size()])


@case
def table_from_dataset(t):
    for count in (4, 1):
        pairs = tf.data.Dataset.range(count).map(lambda x: (tf.as_string(x), x * x))
        table = tf.data.experimental.table_from_dataset(pairs, default_value=-1)
        t.run(table.initializer)
        t.run(table.lookup(t.input([b"3", b"x"], object)))
