"""What a program is given: the TF1 API of this interpreter, an Env and a few small layers."""

import contextlib
import os
import uuid

import numpy as np
import tensorflow

VERSION = ".".join(tensorflow.__version__.split(".")[:2])
ALL = ("1.1", "1.14", "2.19")
tf = tensorflow if VERSION.startswith("1.") else tensorflow.compat.v1


class Env(object):
    """One execution of a program: on the oracle (target "") or on a server."""

    def __init__(self, target, scratch):
        self.rng = np.random.RandomState(0)
        self.target_used = False
        self._target = target
        self._scratch = os.path.join(scratch, uuid.uuid4().hex)
        self._sessions = []

    @property
    def target(self):
        self.target_used = True
        return self._target

    @contextlib.contextmanager
    def graph(self):
        """A fresh default graph with its own container and NumPy default weights."""
        with tf.Graph().as_default(), tf.container("accept" + uuid.uuid4().hex):
            tf.get_variable_scope().set_initializer(self._weights)
            yield

    def session(self, local=False):
        """A session on the side under test, or always in-process if `local`."""
        sess = tf.Session("" if local else self.target)
        sess.always_local = local
        self._sessions.append(sess)
        return sess

    def start(self, local=False):
        """A session with all variables initialized."""
        sess = self.session(local)
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        return sess

    def close(self):
        for sess in self._sessions:
            sess.close()

    def path(self, name):
        os.makedirs(self._scratch, exist_ok=True)
        return os.path.join(self._scratch, name)

    def normal(self, *shape):
        return self.rng.standard_normal(shape).astype(np.float32)

    def integers(self, high, *shape):
        return self.rng.randint(high, size=shape).astype(np.int32)

    def _weights(self, shape, dtype=tf.float32, partition_info=None):
        shape = [int(size) for size in shape]
        scale = np.prod(shape[:-1]) ** -0.5 if len(shape) > 1 else 0.1
        return tf.constant(self.normal(*shape) * scale, dtype)


def dense(x, units, name):
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [int(x.shape[-1]), units])
        return tf.nn.bias_add(tf.matmul(x, kernel), tf.get_variable("bias", [units]))


def conv(x, channels, name, size=3, stride=1, padding="SAME"):
    kernel = tf.get_variable(name, [size, size, int(x.shape[-1]), channels])
    return tf.nn.conv2d(x, kernel, [1, stride, stride, 1], padding)


def cross_entropy(labels, logits):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)


def minimize(optimizer, loss, counter=None, variables=None):
    """optimizer.minimize without its races: updates wait for the loss and for all gradients."""
    pairs = optimizer.compute_gradients(loss, variables, gate_gradients=optimizer.GATE_GRAPH)
    # Gating is not enough for an update that uses no gradient, such as a decay of the weights.
    with tf.control_dependencies([loss] + [g.op for g, _ in pairs if g is not None]):
        return optimizer.apply_gradients(pairs, counter)


def regression(env):
    """A tiny Adam-trained model with a global step. Returns (loss, step op, feed)."""
    x = tf.placeholder(tf.float32, [None, 4], name="x")
    y = tf.identity(dense(tf.tanh(dense(x, 6, "hidden")), 2, "out"), name="y")
    loss = tf.reduce_mean(tf.square(y - x[:, :2]))
    counter = tf.Variable(0, False, name="global_step", dtype=tf.int64)
    tf.add_to_collection(tf.GraphKeys.GLOBAL_STEP, counter)
    return loss, minimize(tf.train.AdamOptimizer(0.02), loss, counter), {x: env.normal(8, 4)}


def train(sess, step, loss, feed, steps=4):
    """Runs `step` repeatedly and returns the losses."""
    return np.array([sess.run([loss, step], feed)[0] for _ in range(steps)])


def values(sess, variables=None):
    """{name: value} of the given variables, by default the trainable ones."""
    return sess.run({v.op.name: v for v in variables or tf.trainable_variables()})


def error_of(function, *args):
    """The class name of the TensorFlow error that the call raises."""
    try:
        function(*args)
    except tf.errors.OpError as error:
        return type(error).__name__
    return "no error"
