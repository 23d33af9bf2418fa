"""MonitoredTrainingSession trains to a step, checkpoints, and a new graph resumes from there."""

import os

from common import ALL, regression, tf

GROUP = "state"
VERSIONS = ALL
V2 = True


def train_until(env, last_step):
    with env.graph():
        loss, step, feed = regression(env)
        tf.summary.scalar("loss", loss)
        counter = tf.train.get_global_step()
        with tf.train.MonitoredTrainingSession(
            env.target,
            checkpoint_dir=env.path("run"),
            save_summaries_steps=2,
            hooks=[tf.train.NanTensorHook(loss)],
        ) as sess:
            first = sess.run(counter, feed)
            losses = [sess.run([loss, step], feed)[0] for _ in range(first, last_step)]
    latest = tf.train.latest_checkpoint(env.path("run"))
    return {
        "first": first,
        "losses": losses,
        "latest": os.path.basename(latest),
        "kernel": tf.train.NewCheckpointReader(latest).get_tensor("hidden/kernel"),
    }


def run(env):
    return {"fresh": train_until(env, 4), "resumed": train_until(env, 7)}
