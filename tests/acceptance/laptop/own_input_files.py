"""Reads text files through a glob, and a vocabulary, which both change between runs."""

import glob
import json
import os

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
os.makedirs("data", exist_ok=True)
words = ["cat", "dog", "emu", "fox"]
if glob.glob("data/*.txt"):
    words.reverse()
with open("vocabulary", "w") as out:
    out.write("\n".join(words[:3]))
for part in range(3):
    with open("data/part %d.txt" % part, "w") as out:
        out.write("\n".join(words[part:] + words[:part] + ["cat"]))

table = tf.lookup.StaticHashTable(
    tf.lookup.TextFileInitializer("vocabulary", tf.string, -2, tf.int64, -1), -1
)
lines = tf.data.Dataset.list_files("data/*.txt", shuffle=False).flat_map(tf.data.TextLineDataset)
ids = table.lookup(tf.data.make_one_shot_iterator(lines).get_next())
with tf.Session() as session:
    session.run(tf.tables_initializer())
    print(json.dumps({"ids": [int(session.run(ids)) for _ in range(15)]}))
