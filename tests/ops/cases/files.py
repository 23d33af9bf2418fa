"""Ops that read, write and name files."""

import numpy as np

from tests.ops.harness import case, tf
from tests.ops.records import write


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
