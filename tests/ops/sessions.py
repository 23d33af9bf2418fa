"""The TF 1 API of this interpreter's TensorFlow, kept quiet, and sessions on either side."""

import os
import re
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
warnings.simplefilter("ignore")

import tensorflow

VERSION = ".".join(tensorflow.__version__.split(".")[:2])
tf = tensorflow if VERSION.startswith("1.") else tensorflow.compat.v1
tf.logging.set_verbosity(tf.logging.FATAL)


def choose_dialect(v2):
    """Whether TensorFlow 2 builds If, While and resource variables from now on."""
    if VERSION.startswith("2."):
        (tf.enable_control_flow_v2 if v2 else tf.disable_control_flow_v2)()
        (tf.enable_resource_variables if v2 else tf.disable_resource_variables)()


def open_session(target, options=None):
    """A session on `target` with Berth's `options`, or for None one that runs graphs as written."""
    config = tf.ConfigProto(operation_timeout_in_ms=60000, device_count=options or {})
    if target is None and VERSION != "1.1":
        config.graph_options.rewrite_options.disable_meta_optimizer = True
    session = tf.Session(target or "", config=config)
    session.always_local = target is None  # Then what it runs does not count as covered.
    return session


def describe(outcome):
    """One line on what a step gave or raised."""
    if not isinstance(outcome, Exception):
        return "a result"
    # TensorFlow 2 puts the node's traceback before the message.
    message = re.split(r"\nNode: .*\n", outcome.message.split("Original stack trace")[0])[-1]
    return "%s (%s)" % (type(outcome).__name__, " ".join(message.split())[:300])
