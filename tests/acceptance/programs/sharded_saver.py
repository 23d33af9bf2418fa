"""A sharded Saver with a partitioned variable that is cut differently on each restore."""

import os

from common import ALL, tf

GROUP = "state"
VERSIONS = ALL
V2 = True


def build(parts):
    table = tf.get_variable("table", [10, 3], partitioner=tf.fixed_size_partitioner(parts))
    return [tf.convert_to_tensor(table), tf.get_variable("bias", [3])], tf.train.Saver(sharded=True)


def run(env):
    contents, saver = build(3)
    sess = env.start()
    path = saver.save(sess, env.path("first"))
    results = {"saved": sess.run(contents), "files": sorted(os.listdir(os.path.dirname(path)))}
    for name, parts, local in (("local", 2, True), ("target", 4, False)):
        with env.graph():
            contents, saver = build(parts)
            sess = env.session(local)
            saver.restore(sess, path)
            results[name] = sess.run(contents)
            path = saver.save(sess, env.path(name))
    return results
