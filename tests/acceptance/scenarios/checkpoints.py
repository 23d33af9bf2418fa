"""Checkpoints in the wrong place, and damaged ones."""

import pathlib

import numpy as np
import tensorflow.compat.v1 as tf

from scenarios.harness import (
    error_of,
    require,
    require_equal,
    scenario,
)


@scenario()
def checkpoints_stay_under_storage(server):
    value, prefix = np.arange(5, dtype=np.float32), tf.placeholder(tf.string, [])
    save = tf.raw_ops.SaveV2(
        prefix=prefix, tensor_names=["w"], shape_and_slices=[""], tensors=[value]
    )
    restore = tf.raw_ops.RestoreV2(
        prefix=prefix, tensor_names=["w"], shape_and_slices=[""], dtypes=[tf.float32]
    )[0]
    session, inside = server.session(), {prefix: str(server.storage / "run" / "model")}
    session.run(save, inside)
    require_equal("the restored tensor", session.run(restore, inside), value)

    outside = server.scratch / "storage-other"  # Its path begins with the storage directory's.
    outside.mkdir()
    tf.Session().run(save, {prefix: str(outside / "secret")})
    (server.storage / "link").symlink_to(outside)
    routes = {
        "an absolute path": outside,
        "..": server.storage / ".." / outside.name,
        "a symlink": server.storage / "link",
    }
    before, allowed = sorted(outside.rglob("*")), []
    for route, directory in routes.items():
        for verb, op, name in (
            ("save", save, "model"),
            ("save", save, "new/model"),
            ("restore", restore, "secret"),
        ):
            if not error_of(session.run, op, {prefix: str(directory / name)}):
                allowed.append("%s by %s" % (verb, route))
    require(not allowed, "allowed: " + ", ".join(dict.fromkeys(allowed)))
    require(sorted(outside.rglob("*")) == before, "a refused save left something outside")


@scenario()
def damaged_checkpoint_changes_nothing(server):
    def flip(data, at):
        return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]

    saved = np.arange(3000, dtype=np.float32).reshape(3, 1000)
    variables = [tf.Variable(row) for row in saved]
    saver, session, prefix = (
        tf.train.Saver().saver_def,
        server.start(),
        str(server.storage / "model"),
    )
    feeds = {saver.filename_tensor_name: prefix}
    session.run(saver.save_tensor_name, feeds)
    session.run([tf.assign(variable, -row) for variable, row in zip(variables, saved)])
    for path in pathlib.Path(prefix + ".data-00000-of-00001"), pathlib.Path(prefix + ".index"):
        good = path.read_bytes()
        damages = {
            "emptied": b"",
            "halved": good[: len(good) // 2],
            "one byte short": good[:-1],
            "first bytes flipped": flip(good, 20),
            "last bytes flipped": flip(good, len(good) - 2),
        }
        for damage, data in damages.items():
            server.note("%s %s" % (path.name, damage))
            path.write_bytes(data)
            require(error_of(session.run, saver.restore_op_name, feeds), "the restore succeeded")
            require_equal("the state", session.run(variables), -saved)
        path.write_bytes(good)
    server.note("repaired")
    session.run(saver.restore_op_name, feeds)
    require_equal("the state", session.run(variables), saved)
