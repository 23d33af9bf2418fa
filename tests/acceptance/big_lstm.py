"""A model that TensorFlow could not initialize on a 6 GB card. Runs on TF 1.1 and 1.14.

    python big_lstm.py --target grpc://HOST:PORT   # a server with --memory-limit 5484118016

One LSTM cell of 3500 units over frames of 11025 samples (a [14525, 14000] kernel), with Adam.
"""

import argparse
import sys
import time

import numpy as np
import tensorflow as tf

WIDTH, UNITS, BATCH, STEPS = 11025, 3500, 4, 6

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--target", required=True)
target = parser.parse_args().target

frames = tf.placeholder(tf.float32, [None, None, WIDTH])
outputs, _ = tf.nn.dynamic_rnn(
    tf.contrib.rnn.BasicLSTMCell(UNITS), frames[:, :-1], dtype=tf.float32
)
predicted = tf.layers.dense(tf.reshape(outputs, [-1, UNITS]), WIDTH)
loss = tf.reduce_mean(tf.square(predicted - tf.reshape(frames[:, 1:], [-1, WIDTH])))
train = tf.train.AdamOptimizer(1e-4).minimize(loss)

config = tf.ConfigProto()
config.gpu_options.allocator_type = "BFC"
batch = np.sin(0.01 * np.arange(BATCH * (STEPS + 1) * WIDTH)).reshape(BATCH, STEPS + 1, WIDTH)
with tf.Session(target, config=config) as session:
    start = time.time()
    session.run(tf.global_variables_initializer())
    losses = [float(session.run([loss, train], {frames: batch})[0]) for _ in range(3)]
print("losses %s in %.1f s" % (losses, time.time() - start))
sys.exit(0 if np.all(np.isfinite(losses)) and losses[2] < losses[0] else 1)
