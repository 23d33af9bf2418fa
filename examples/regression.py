"""Fits a line with a plain tf.Session. It knows nothing of Berth, and runs there unedited:

python -m berth.exec --server 127.0.0.1:2222 examples/regression.py
"""

import argparse

import numpy as np
import tensorflow

tf = tensorflow.compat.v1 if hasattr(tensorflow.compat, "v1") else tensorflow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args()

    with tf.Graph().as_default(), tf.Session() as session:
        x, y = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
        slope, offset = tf.Variable(0.0), tf.Variable(0.0)
        loss = tf.reduce_mean(tf.square(slope * x + offset - y))
        train = tf.train.GradientDescentOptimizer(0.2).minimize(loss)
        session.run(tf.global_variables_initializer())
        points = np.linspace(-1, 1, 50)
        for _ in range(args.steps):
            session.run(train, {x: points, y: 3 * points + 2})
        print("y = %.2f x + %.2f" % session.run((slope, offset)))


if __name__ == "__main__":
    main()
