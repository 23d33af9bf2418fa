"""Ops for which TensorFlow has no CPU kernel, against those that compute the same."""

import numpy as np

from tests.ops.agreement import difference
from tests.ops.harness import case, ints, tf


def agree(t, references, fetches):
    """`references` are results, as TensorFlow runs nothing once its graph has such an op."""
    for expected, actual in zip(references, t.on_target(fetches)):
        problem = difference(expected, actual, None)
        assert not problem, problem


@case(each=["Sum", "Prod", "Min", "Max"])
def counted_segments(t, kind):
    arguments = t.normal(5, 2), ints(0, 0, 2, 2, 3), 5
    expected = t.run([t.op("UnsortedSegment" + kind, *arguments)])
    agree(t, expected, [t.op("Segment%sV2" % kind, *arguments)])


@case
def approximate_top(t):
    x = t.input(t.normal(4, 7))
    most, (values, indices) = t.run([tf.math.top_k(x, 3), tf.math.top_k(-tf.transpose(x), 2)])
    agree(t, most, list(tf.math.approx_max_k(x, 3)))
    agree(t, [-values.T, indices.T], list(tf.math.approx_min_k(x, 2, reduction_dimension=0)))


@case
def ctc_with_blank_first(t):
    logits, lengths = t.normal(6, 2, 4), ints(6, 4)
    places, labels = np.int64([[0, 0], [0, 1], [0, 2], [1, 0]]), ints(1, 3, 3, 2)
    loss, gradient = t.run(t.op("CTCLoss", np.roll(logits, -1, 2), places, labels - 1, lengths))
    second = t.op("CTCLossV2", logits, places, labels, lengths)
    agree(t, [loss, np.roll(gradient, 1, 2)], list(second))
    try:
        t.on_target(t.op("CTCLossV2", logits, places, labels - 1, lengths))
        raise AssertionError("the blank was taken as a label")
    except tf.errors.InvalidArgumentError as error:
        assert "Class 0 is the blank" in error.message


@case
def unpredictable_integers(t):
    for dtype in (tf.int64, tf.int32):
        draw = t.op("NonDeterministicInts", [2, 4], dtype=dtype)
        first, second = t.on_target(draw), t.on_target(draw)
        assert first.shape == (2, 4) and first.dtype == dtype.as_numpy_dtype
        assert len(set(first.flat) | set(second.flat)) > 12
