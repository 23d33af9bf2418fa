"""Ops that read, write and name files."""

import numpy as np

from tests.ops.harness import case, ints, tf
from tests.ops.records import new_folder, write


@case
def whole_files(t):
    path = write("whole", b"\x00bytes\xff\n")
    t.run([tf.io.read_file(t.input(name, object)) for name in (path, write("nothing", b""))])
    t.error(tf.io.read_file(path + ".missing"), match="whole.missing")

    nested = path + ".d/deeper/written"
    t.on_target(tf.io.write_file(nested, b"new\x00"))
    with open(nested, "rb") as file:
        assert file.read() == b"new\x00"


@case
def shard_names(t):
    t.check(t.op("ShardedFilename", "model", np.int32(3), np.int32(12)))
    t.check(t.op("ShardedFilespec", "model", np.int32(12)))


def saved(values, **options):
    with tf.Graph().as_default(), tf.Session() as session:
        for name, value in values.items():
            parts = tf.fixed_size_partitioner(2) if name == "split" else None
            tf.get_variable(name, initializer=tf.constant(value), partitioner=parts)
        session.run(tf.global_variables_initializer())
        return tf.train.Saver(**options).save(session, new_folder() + "/model")


@case(each=[False, True], v2=False)
def checkpoint_of_version_one(t, sharded):
    values = {"split": t.normal(6, 2), "step": np.int64(7), "flags": np.array([True, False])}
    path = saved(values, write_version=tf.train.SaverDef.V1, sharded=sharded)
    t.run(t.op("Restore", path, "step", dt=tf.int64))
    t.run(t.op("RestoreSlice", path, "split", "6 2 1,4:-", dt=tf.float32))
    t.run(t.op("RestoreV2", path, ["split", "flags"], ["", ""], dtypes=[tf.float32, tf.bool]))
    t.error(t.op("Restore", path, "steps", dt=tf.int64), match="step []")


@case(v2=False)
def warm_start_with_another_vocabulary(t):
    old, new = write("old words", b"cat\ndog\nowl\n"), write("new words", b"ant\nowl\nfox\ncat\n")
    rows, _ = t.run(t.op("GenerateVocabRemapping", new, old, new_vocab_offset=1, num_new_vocab=3))
    path = saved({"table": t.normal(3, 4)})
    for columns, width, fresh in [(), 4, 4], [(3, -1), 2, 4]:
        given = rows, ints(*columns, dtype=np.int64), t.normal(fresh)
        t.run(t.op("LoadAndRemapMatrix", path, "table", *given, num_rows=3, num_cols=width))


@case(each=[False, True], clients=["1.14", "2.19"], v2=False)
def version_one_is_written(t, sharded):
    kinds = [np.bool_, np.int8, np.int32, np.int64, np.float16, np.float64, object]
    for i, dtype in enumerate(kinds):
        tf.get_variable("v%d" % i, initializer=tf.constant(t.sample(dtype, 2, 3)))
    tf.get_variable("wave", initializer=tf.complex(t.normal(2), t.normal(2)))
    parts = tf.fixed_size_partitioner(2)
    tf.get_variable("split", initializer=tf.constant(t.normal(5, 2)), partitioner=parts)
    saver = tf.train.Saver(write_version=tf.train.SaverDef.V1, sharded=sharded)
    t.initialize()
    path = saver.save(t.session, new_folder() + "/model", write_meta_graph=False)
    t.run([tf.assign(v, tf.zeros_like(v)) for v in tf.global_variables()])
    saver.restore(t.oracle, path)
    t.on_target(tf.global_variables_initializer())
    t.run(tf.global_variables())
