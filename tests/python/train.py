"""A script that knows nothing of Berth. It learns the number 3 in each way that it is asked to,
and after each waits for a line of input.
"""

import json
import os
import sys
import tempfile

import numpy as np

assert "tensorflow" not in sys.modules
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import tensorflow

tf = tensorflow if tensorflow.__version__.startswith("1.1.") else tensorflow.compat.v1
left_open = []


def model():
    w = tf.get_variable("w", initializer=0.0)
    loss = tf.square(w - 3)
    step = tf.train.get_global_step()
    return w, loss, tf.train.GradientDescentOptimizer(0.25).minimize(loss, step)


def plain(make_session):
    w, _, train = model()
    session = make_session()
    left_open.append(session)
    session.run(tf.global_variables_initializer())
    for _ in range(20):
        session.run(train)
    return session.run(w)


def configured():
    config = tf.ConfigProto(allow_soft_placement=True)
    value = plain(lambda: tf.Session("", None, config))
    assert not config.device_count, "the script's own config has changed"
    return value


def monitored():
    w, _, train = model()
    with tf.train.MonitoredSession() as session:
        for _ in range(20):
            session.run(train)
        return session.run(w)


def keras():
    library = tf.keras if hasattr(tf, "keras") else tf.contrib.keras
    layer = library.layers.Dense(1, use_bias=False, input_shape=[1])
    network = library.models.Sequential([layer])
    network.compile(library.optimizers.SGD(0.25), "mse")
    network.fit(np.ones([20, 1]), np.full([20, 1], 3.0), batch_size=1, verbose=0)
    return network.predict(np.ones([1, 1]))[0, 0]


def estimator():
    def model_fn(features, labels, mode):
        w, loss, train = model()
        return tf.estimator.EstimatorSpec(mode, features * w, loss, train)

    with tempfile.TemporaryDirectory() as directory:
        trained = tf.estimator.Estimator(model_fn, directory)
        trained.train(lambda: (tf.ones([1]), tf.ones([1])), steps=20)
        return next(trained.predict(lambda: tf.ones([1])))


WAYS = {
    "session": lambda: plain(tf.Session),
    "interactive": lambda: plain(tf.InteractiveSession),
    "elsewhere": lambda: plain(lambda: tf.Session(os.environ["OTHER_TARGET"])),
    "configured": configured,
    "monitored": monitored,
    "keras": keras,
    "estimator": estimator,
}


def main(arguments):
    getattr(tf, "disable_eager_execution", lambda: None)()
    for name in arguments[1:]:
        tf.reset_default_graph()
        print(json.dumps([name, float(WAYS[name]())]), flush=True)
        input()


if __name__ == "__main__":
    tf.app.run()
