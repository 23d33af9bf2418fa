"""Loops whose variables grow, for long enough that Berth pads them."""

import numpy as np

from tests.ops.harness import case, tf

RANDOM = np.random.RandomState(0)
TABLE = RANDOM.standard_normal([200, 4]).astype(np.float32)
START = RANDOM.standard_normal([2, 9, 4]).astype(np.float32)


def length(x):
    return tf.shape(x)[1]


# Each reads a growing x [2, t, 4], and gives [2, 4]. These keep the loop in one program.
PADDED = {
    "sum": lambda x: tf.reduce_sum(tf.exp(x) + 1, 1),
    "extremes": lambda x: tf.reduce_max(x - 9, 1) + tf.reduce_min(x + 9, 1),
    "any": lambda x: tf.to_float(tf.reduce_any(tf.equal(x, 0), 1) | tf.reduce_all(x * x > 0, 1)),
    "ends": lambda x: x[:, -1] * x[:, 0] + tf.reduce_sum(x[:, -3:], 1) + x[:, -4, ::-1],
    "slices": lambda x: tf.reduce_sum(x[:, :-1] * x[:, 1:], 1) + tf.reduce_sum(x[:, :-2], 1),
    "attention": lambda x: (tf.nn.softmax(tf.matmul(x[:, -1:], x, transpose_b=True)) @ x)[:, 0],
    "self attention": lambda x: tf.reduce_sum(tf.nn.softmax(x @ tf.matrix_transpose(x)) @ x, 1),
    "log softmax": lambda x: tf.reduce_sum(tf.nn.log_softmax(tf.transpose(x, [0, 2, 1])), 2) / 9,
    "positions": lambda x: tf.reduce_sum(x * tf.gather(TABLE, tf.range(length(x))), 1),
    "next position": lambda x: x[:, 0] + tf.gather(TABLE, tf.range(length(x), length(x) + 2)),
    "mask": lambda x: tf.reduce_sum(
        x * tf.to_float(tf.range(length(x)) >= length(x) - 5)[:, None], 1
    ),
    "fill": lambda x: (
        tf.reduce_sum(tf.fill([2, length(x) + 1, 4], 0.5), 1) / tf.to_float(length(x))
    ),
    "heads": lambda x: tf.reshape(tf.reduce_sum(tf.reshape(x + 1, [2, -1, 2, 2]), 1), [2, 4]),
    "stacks": lambda x: tf.reduce_sum(tf.unstack(tf.stack([x + 1, x * x], 1), axis=1)[0], 1),
    "prefix": lambda x: tf.reduce_sum(tf.concat([START, x + 1], 1), 1),
    "suffix": lambda x: tf.concat([x + 1, START], 1)[:, -10],
    "beams": lambda x: tf.reduce_sum(tf.gather(x + 1, [1, 0]), 1),
    "lookup": lambda x: tf.reduce_sum(tf.gather(TABLE, tf.to_int32(1 / (x[..., 0] ** 2 + 0.1))), 1),
}

# Padding would spoil these.
EXACT = {
    "mean": lambda x: tf.reduce_mean(x, 1),
    "argmax": lambda x: tf.to_float(tf.argmax(x - 9, 1)),
    "reverse": lambda x: x[:, ::-1][:, 0],
    "flatten": lambda x: tf.reshape(x, [-1])[-8:][::2] + x[:, 0],
    "regroup": lambda x: tf.reshape(x, [2, 4, -1])[:, :, 1],
    "clipped": lambda x: tf.reduce_sum(x[:, :20] + 1, 1) + tf.reduce_sum(x[:, -15:] + 1, 1),
    "every other": lambda x: tf.reduce_sum(x[:, ::2] + 1, 1),
    "twice": lambda x: tf.concat([x, x], 1)[:, 12],
    "tile": lambda x: tf.tile(x, [1, 2, 1])[:, 12],
    "last of square": lambda x: (
        tf.reduce_sum((x @ tf.matrix_transpose(x))[:, -1], 1)[:, None] + x[:, 0]
    ),
    "branch": lambda x: tf.reduce_sum(tf.cond(x[0, -1, 0] > 0, lambda: x + 1, lambda: x * 2), 1),
}


def grow(read, condition=lambda i, x: i < 45, rows=1):
    def body(i, x):
        new = tf.sin(tf.reshape(read(x), [2, 1, 4]) / 16 + tf.to_float(i))
        return i + 1, tf.concat([x] + [new] * rows, 1)

    start = tf.placeholder_with_default(START, [2, None, 4])
    return tf.while_loop(condition, body, [0, start], [tf.TensorShape([]), start.shape])


@case(each=[*PADDED, *EXACT], v2=False)
def reading(t, name):
    t.check(grow({**PADDED, **EXACT}[name]))


@case(clients=["1.14", "2.19"])
def the_test_reads_the_growing_variable(t):
    for last in 9, 10, 11, 26, 27, 28, 70:
        t.check(grow(PADDED["sum"], lambda _, x, last=last: length(x) < last))
    t.check(grow(PADDED["ends"], lambda i, x: tf.reduce_sum(x * x) < 200, rows=3))


@case(v2=False)
def a_test_with_an_effect_runs_once_an_iteration(t):
    tests = tf.Variable(0)
    t.run(tests.initializer)
    t.run(grow(PADDED["sum"], lambda *_: tests.assign_add(1) < 40))
    t.run(tests)


@case(v2=False)
def variables_grow_along_their_own_axes_and_at_their_own_rates(t):
    def body(i, ids, flags, uneven):
        ids = tf.concat([ids, [i, -i]], 0)
        flags = tf.concat([~flags, [[True], [False]]], 1)
        return i + 1, ids, flags, tf.concat([uneven, tf.range(i // 30 + 1)], 0)

    shapes = [tf.TensorShape(shape) for shape in ([], [None], [2, None], [None])]
    starts = [0, tf.range(3), tf.zeros([2, 0], tf.bool), tf.range(0)]
    t.check(tf.while_loop(lambda i, *_: i < 70, body, starts, shapes))
    even = tf.while_loop(lambda i, *_: i < 70, lambda *x: body(*x, [0])[:3], starts[:3], shapes[:3])
    t.check(even)


@case
def a_gradient_goes_through_it(t):
    scale = tf.constant(0.5)
    result = grow(lambda x: PADDED["attention"](x) * scale, lambda i, _: i < 20)[1]
    t.check(tf.gradients(tf.reduce_sum(result), scale))
