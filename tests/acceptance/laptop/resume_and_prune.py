"""Resumes from the newest checkpoint in a relative folder, and keeps two."""

import json
import os

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
step, weight = tf.train.get_or_create_global_step(), tf.Variable([4.0, -2.0])
train = tf.train.MomentumOptimizer(0.01, 0.9).minimize(tf.reduce_sum(tf.square(weight)), step)
saver = tf.train.Saver(max_to_keep=2)
os.makedirs("checkpoints", exist_ok=True)
with tf.Session() as session:
    latest = tf.train.latest_checkpoint("checkpoints")
    if latest:
        saver.restore(session, latest)
    else:
        session.run(tf.global_variables_initializer())
    for _ in range(5):
        session.run(train)
        prefix = saver.save(session, "checkpoints/model", step)
    print(
        json.dumps(
            {
                "step": int(session.run(step)),
                "saved": tf.train.load_variable(prefix, weight.op.name).tolist(),
            }
        )
    )
