# TensorFlow 2
"""A tf.function with a tape, eager reads and writes between its calls, and object checkpoints."""

import json

import tensorflow as tf

weight, steps = tf.Variable([[1.0], [-1.0]]), tf.Variable(0)
manager = tf.train.CheckpointManager(
    tf.train.Checkpoint(weight=weight, steps=steps), "checkpoints", max_to_keep=2
)
manager.restore_or_initialize()


@tf.function
def train(x):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(x @ weight - 1))
    weight.assign_sub(0.1 * tape.gradient(loss, weight))
    steps.assign_add(1)
    return loss


losses = []
for x in tf.data.Dataset.range(48, output_type=tf.float32).map(tf.sin).batch(2).batch(2):
    losses.append(float(train(x)))
    if steps % 4 == 0:
        weight.assign(weight * 0.5)
        manager.save()
print(json.dumps({"losses": losses, "weight": weight.numpy().tolist(), "steps": int(steps)}))
