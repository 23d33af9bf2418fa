"""Eager and stateless Python functions, one of which runs a step itself, and tf.print."""

import json

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
weight = tf.Variable([1.0, 2.0])
loss = tf.reduce_sum(tf.py_function(lambda w: tf.square(w) * w, [weight], tf.float32))
train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
shout = tf.py_func(lambda word: word.upper() + b"\0!", [tf.constant("cat")], tf.string, False)
nested = tf.py_func(lambda: np.float64(session.run(weight).sum()), [], tf.float64)
config = tf.ConfigProto(inter_op_parallelism_threads=2)
with tf.Session(config=config) as session:
    session.run(weight.initializer)
    for _ in range(10):
        session.run(train)
    session.run(tf.print("weight", tf.round(weight), output_stream="file://printed"))
    with open("printed") as printed:
        results = {"word": session.run(shout).decode(), "printed": printed.read()}
    print(json.dumps(dict(results, sum=float(session.run(nested)))))
