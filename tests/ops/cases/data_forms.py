"""The forms of dataset ops that other versions of TensorFlow emit, as raw nodes."""

import numpy as np

from tests.ops.cases.data import drain
from tests.ops.harness import case, tf
from tests.ops.records import EXAMPLES, write

NUMBERS = {"output_types": [tf.int64], "output_shapes": [[]]}
VECTORS = {"output_types": [tf.int64], "output_shapes": [[None]]}


def numbers():
    return tf.data.Dataset.range(5)._variant_tensor


def read_all(t, dataset, **structure):
    name = tf.get_default_graph().unique_name("shared")
    iterator = tf.raw_ops.Iterator(shared_name=name, container="", **structure)
    t.run(tf.raw_ops.MakeIterator(dataset=dataset, iterator=iterator))
    handle = tf.raw_ops.IteratorToStringHandle(resource_handle=iterator)
    found = tf.raw_ops.IteratorFromStringHandle(string_handle=handle, **structure)
    drain(t, tf.raw_ops.IteratorGetNextSync(iterator=found, **structure))


@case
def parallel_batches(t):
    read_all(t, t.op("ParallelBatchDataset", numbers(), 2, 2, True, **VECTORS), **VECTORS)


@case(clients=["1.14"])
def first_versions(t):
    """TensorFlow 2 still has these ops, but cannot iterate over them."""
    read_all(t, t.op("BatchDataset", numbers(), 2, **VECTORS), **VECTORS)
    fixed = t.op("FixedLengthRecordDataset", write("old_fixed", b"hh012345f"), 2, 3, 1, 64)
    read_all(t, fixed, output_types=[tf.string], output_shapes=[[]])
    matrices = {"output_types": [tf.int64], "output_shapes": [[None, None]]}
    padded = tf.raw_ops.PaddedBatchDataset(
        input_dataset=tf.data.Dataset.range(5).map(tf.range)._variant_tensor,
        batch_size=2,
        padded_shapes=[np.int64([-1])],
        padding_values=[np.int64(7)],
        output_shapes=matrices["output_shapes"],
    )
    read_all(t, padded, **matrices)


@case
def hints(t):
    for name in "MaxIntraOpParallelismDataset", "PrivateThreadPoolDataset":
        read_all(t, t.op(name, numbers(), 1, **NUMBERS), **NUMBERS)
    none = tf.constant([], tf.string)
    read_all(t, t.op("OptimizeDatasetV2", numbers(), none, none, none, **NUMBERS), **NUMBERS)


@case
def interleaved(t):
    function = tf.data.Dataset.range(5).flat_map(tf.data.Dataset.range)._dataset._map_func.function
    dataset = tf.raw_ops.ParallelInterleaveDatasetV3(
        input_dataset=numbers(),
        other_arguments=[],
        cycle_length=2,
        block_length=2,
        num_parallel_calls=2,
        f=function,
        **NUMBERS,
    )
    read_all(t, dataset, **NUMBERS)


@case
def table_file(t):
    table = tf.raw_ops.CSVDataset(
        filenames=write("old.csv", b"id;x\n1;2\nNA;4\n"),
        compression_type="",
        buffer_size=64,
        header=True,
        field_delim=";",
        use_quote_delim=True,
        na_value="NA",
        select_cols=np.int64([0]),
        record_defaults=[np.int64([9])],
        output_shapes=[[]],
    )
    read_all(t, table, **NUMBERS)


@case
def parsed(t):
    dataset = tf.raw_ops.ParseExampleDataset(
        input_dataset=tf.data.Dataset.from_tensors(EXAMPLES)._variant_tensor,
        num_parallel_calls=1,
        dense_defaults=[np.int64(0)],
        sparse_keys=[],
        dense_keys=["label"],
        sparse_types=[],
        dense_shapes=[[]],
        **VECTORS,
    )
    read_all(t, dataset, **VECTORS)


@case(clients=["1.14"])
def map_on_the_calling_thread(t):
    from tensorflow.python.eager import def_function  # Not in TensorFlow 1.1.

    double = def_function.function(lambda x: 2 * x).get_concrete_function(
        tf.TensorSpec([], tf.int64)
    )
    mapped = tf.raw_ops.ExperimentalMapDataset(
        input_dataset=numbers(), other_arguments=[], f=double, **NUMBERS
    )
    only = t.op("DatasetToSingleElement", t.op("SkipDataset", mapped, 4, **NUMBERS), **NUMBERS)
    assert np.ravel(t.on_target(only)) == [8]  # TensorFlow has this map only on a GPU.
