"""Mistakes that users make, and the facts that the error must give them. Runs on TF 1.14 and 2.x.

    python mistakes.py --target grpc://HOST:PORT [NAME ...]

A case passes when the run raises the exception class of an in-process TensorFlow, the message names
every listed fact (names and numbers, whatever the wording), no variable has changed, and the
session still works.
"""

import argparse
import os
import sys
import uuid

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import numpy as np
import tensorflow.compat.v1 as tf

CASES = []
errors = tf.errors


def mistake(exception, *facts):
    """A fact is a string that the message must hold, or a tuple of alternatives, in any case."""

    def register(build):
        CASES.append((build, exception, facts))
        return build

    return register


def initialize(session):
    session.run(tf.global_variables_initializer())


@mistake(errors.FailedPreconditionError, "gru/gates", "gru/candidate", "early_init", "after")
def variables_created_after_the_initializer(session):
    embedding = tf.get_variable("embedding", [4, 4])
    session.run(tf.variables_initializer([embedding], name="early_init"))
    gates, candidate = (
        tf.get_variable("gru/gates", [4, 4]),
        tf.get_variable("gru/candidate", [4, 4]),
    )
    return embedding @ gates @ candidate, {}


@mistake(errors.FailedPreconditionError, "w/Adam", "w/Adam_1", "beta1_power", "beta2_power")
def optimizer_slots_not_initialized(session):
    w = tf.get_variable("w", [3])
    initialize(session)
    return tf.train.AdamOptimizer().minimize(tf.reduce_sum(w * w)), {}


@mistake(
    errors.FailedPreconditionError,
    "accuracy/total",
    "accuracy/count",
    "local_variables_initializer",
)
def metric_variables_not_initialized(session):
    _, update = tf.metrics.accuracy([1, 0], [1, 1])
    initialize(session)
    return update, {}


@mistake(errors.FailedPreconditionError, "first_layer", "second_layer", "initializer")
def resource_variables_never_initialized(session):
    return tf.get_variable("first_layer", [2], use_resource=True) + tf.get_variable(
        "second_layer", [2], use_resource=True
    ), {}


@mistake(errors.InvalidArgumentError, "counter", "reset_counter", ("fed", "feed"))
def variable_fed_and_assigned(session):
    counter = tf.Variable(0.0, name="counter")
    initialize(session)
    return tf.assign(counter, 1.0, name="reset_counter"), {counter: 2.0}


@mistake(errors.InvalidArgumentError, "history", "append", "[2]", "validate_shape")
def assignment_changes_the_shape(session):
    history, value = tf.Variable(0.0, name="history"), tf.placeholder(tf.float32)
    initialize(session)
    return tf.assign(history, value, name="append"), {value: [1.0, 2.0]}


@mistake(errors.InvalidArgumentError, "scratch", "decoder", "frame", "outside")
def variable_created_inside_a_loop(session):
    # Old clients let this graph through; new ones refuse to build it, so it is rewired here.
    inner = []

    def body(i):
        inner.append(tf.identity(i, name="state"))
        return i + 1.0

    tf.while_loop(lambda i: i < 3.0, body, [0.0], name="decoder")
    scratch = tf.Variable(0.0, name="scratch")
    scratch.initializer._update_input(1, inner[0])
    return scratch.initializer, {}


@mistake(errors.InvalidArgumentError, "when_true", ("branch", "cond"), "is_training")
def fetch_from_the_branch_not_taken(session):
    flag, inner = tf.placeholder(tf.bool, [], name="is_training"), []
    x = tf.constant(1.0)
    tf.cond(flag, lambda: inner.append(tf.add(x, 1.0, name="when_true")) or inner[0], lambda: x)
    return tf.identity(inner[0], name="leaked"), {flag: False}


@mistake(errors.InvalidArgumentError, "images", "keep_prob")
def several_placeholders_not_fed(session):
    return tf.placeholder(tf.float32, [None, 3], name="images") * tf.placeholder(
        tf.float32, [], name="keep_prob"
    ), {}


@mistake(errors.InvalidArgumentError, "logits", "[2,5]", "[4,3]", "features")
def feed_shape_breaks_a_matmul(session):
    features = tf.placeholder(tf.float32, [None, None], name="features")
    w = tf.get_variable("w", [4, 3])
    initialize(session)
    return tf.matmul(tf.nn.relu(features), w, name="logits"), {features: np.ones((2, 5))}


@mistake(errors.InvalidArgumentError, "lookup", "107", "100")
def embedding_index_out_of_range(session):
    ids = tf.placeholder(tf.int32, [None])
    return tf.gather(tf.ones([100, 4]), ids, name="lookup"), {ids: [3, 107]}


@mistake(
    errors.ResourceExhaustedError,
    "pairwise",
    "[1000000,1000000]",
    "limit",
    ("TiB", "4000000000000"),
)
def tensor_larger_than_the_device(session):
    x = tf.placeholder(tf.float32, [None])
    table = tf.Variable(tf.subtract(x[:, None], x[None, :], name="pairwise"), validate_shape=False)
    return table.initializer, {x: np.ones(10**6)}


@mistake(
    (
        errors.UnimplementedError,
        errors.NotFoundError,
        errors.InternalError,
        errors.UnknownError,
        errors.InvalidArgumentError,
    ),
    "augment",
    "PyFunc",
    "client",
)
def python_function_in_a_remote_graph(session):
    return tf.py_func(lambda x: x, [tf.constant(1.0)], tf.float32, name="augment"), {}


def check(target, build, exception, facts):
    with tf.Graph().as_default(), tf.container("m" + uuid.uuid4().hex):
        witness = tf.Variable(0, name="witness", collections=[])
        with tf.Session(target, config=tf.ConfigProto(operation_timeout_in_ms=20000)) as session:
            session.run(witness.initializer)
            fetch, feeds = build(session)
            try:
                session.run([fetch, tf.assign_add(witness, 1)], feeds)
                return "no error was raised"
            except errors.OpError as error:
                if not isinstance(error, exception):
                    return "raised %s: %s" % (
                        type(error).__name__,
                        error.message[:120].replace("\n", " "),
                    )
                message = (
                    error.__context__ or error
                ).message  # As sent, before the client adds its own stack.
            plain = message.lower().replace(", ", ",")
            missing = [
                f
                for f in facts
                if not any(a.lower() in plain for a in (f if isinstance(f, tuple) else [f]))
            ]
            if missing:
                return "the message lacks %s" % missing
            changed = session.run(witness)
            return (
                "the failed step changed a variable"
                if changed and build not in FOUND_WHILE_RUNNING
                else None
            )


# These depend on tensor values, so the step has started by the time they show.
FOUND_WHILE_RUNNING = {fetch_from_the_branch_not_taken, embedding_index_out_of_range}


def main(cases):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--target", required=True)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    tf.disable_v2_behavior()
    tf.logging.set_verbosity(tf.logging.ERROR)
    faults = []
    for build, exception, facts in cases:
        if not args.names or build.__name__ in args.names:
            try:
                faults.append(check(args.target, build, exception, facts))
            except errors.OpError as error:
                faults.append("set-up failed: " + error.message[:120].replace("\n", " "))
            print(
                "%-45s %s" % (build.__name__, "FAIL " + faults[-1] if faults[-1] else "ok"),
                flush=True,
            )
    print("%d passed, %d failed" % (faults.count(None), len(faults) - faults.count(None)))
    sys.exit(1 if any(faults) or not faults else 0)


if __name__ == "__main__":
    main(CASES)
