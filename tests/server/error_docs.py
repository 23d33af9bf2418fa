"""Fails unless docs/errors.md shows what a server really says. --update rewrites its examples.

Each example is the fenced block after a comment `<!-- NAME -->`, where NAME is a case of
tests/acceptance/mistakes.py or one of the functions below.
"""

import argparse
import re
import sys

from tests.acceptance import mistakes
from tests.harness.server import ROOT

tf = mistakes.tf
PAGE = ROOT / "docs" / "errors.md"
EXAMPLE = re.compile(r"(<!-- (\w+) -->\n```text\n)(.*?)(```)", re.DOTALL)


def model_built_twice(session):
    first, second = [tf.placeholder(tf.float32, [None], name="images") for _ in range(2)]
    return tf.negative(first, name="logits"), {second: [1.0]}


def ops_that_berth_lacks(session):
    rows, index, key = tf.raw_ops.Batch(
        in_tensors=[[1.0]],
        num_batch_threads=1,
        max_batch_size=2,
        batch_timeout_micros=1,
        grad_timeout_micros=1,
        name="gathered",
    )
    return tf.raw_ops.Unbatch(
        batched_tensor=rows[0], batch_index=index, id=key, timeout_micros=1, name="mine"
    ), {}


def variable_absent_from_the_checkpoint(session):
    body = tf.get_variable("body", [2])
    tf.train.Saver([body])
    session.run(body.initializer)
    return body + tf.get_variable("head", [2]), {}


def table_and_iterator_not_initialized(session):
    entries = tf.lookup.KeyValueTensorInitializer(["a"], [1], name="words")
    table = tf.lookup.StaticHashTable(entries, -1, name="vocabulary")
    words = tf.data.make_initializable_iterator(tf.data.Dataset.from_tensors("a"))
    return table.lookup(words.get_next()), {}


def several_kinds_at_once(session):
    x = tf.placeholder(tf.float32, [None], name="x")
    mismatch = tf.add(x, [1.0, 2.0], name="shifted")
    return [mismatch, tf.get_variable("w", [2]), tf.placeholder(tf.int32, name="label")], {
        x: [0] * 3
    }


def message_of(target, name):
    build = globals().get(name) or getattr(mistakes, name)
    with tf.Graph().as_default(), tf.Session(target) as session:
        try:
            session.run(*build(session))
        except tf.errors.OpError as error:
            sent = (error.__context__ or error).message
            return f"{type(error).__name__}: {sent.split('[[')[0].strip()}\n"
    raise AssertionError(f"{name} raised no error")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True)
    parser.add_argument("--update", action="store_true")
    arguments = parser.parse_args()
    tf.disable_v2_behavior()
    current = []

    def refresh(example):
        message = message_of(arguments.target, example[2])
        current.append(arguments.update or message == example[3])
        if not current[-1]:
            print(f"{example[2]} is out of date. The server says:\n{message}")
        return example[1] + message + example[4]

    page = EXAMPLE.sub(refresh, PAGE.read_text())
    if arguments.update:
        PAGE.write_text(page)
    print(f"{current.count(True)} passed, {current.count(False)} failed")
    return 0 if current and all(current) else 1


if __name__ == "__main__":
    sys.exit(main())
