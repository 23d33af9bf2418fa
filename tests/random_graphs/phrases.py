"""The expressions from which programs are made.

{a}, {b} and {c} are matrices, {i} and {j} are integers in [0, N) and {v} a
variable. `rows` is a fed matrix whose height changes from step to step. Values stay small, and
no comparison is likely to be a tie, so rounding cannot change the course of a program.
"""

FORMULAS = [
    "{a} + {b}",
    "{a} - 0.5 * {b}",
    "tf.tanh({a} * {b})",
    "tf.sigmoid({a}) * {b} + tf.sin({c})",
    "tf.add_n([{a}, {b}, {c}]) / 3",
    "{a} / (1 + tf.square({b}))",
    "tf.where({a} > 0.123, {b}, {c})",
    "tf.nn.relu({a} + 0.123)",
    "tf.nn.softmax({a})",
    "tf.tanh(tf.matmul({a}, {b}))",
    "tf.tanh(tf.matmul({a}, {b}, transpose_a=True) + {c})",
    "tf.sin(tf.matmul({a}, {b}, transpose_b=True) + {c}[0])",
    "tf.tanh(tf.matmul(rows, tf.matmul(rows, {a}), transpose_a=True))",
    "{a} - tf.reduce_mean({b}, 0)",
    "{a} * tf.cos(tf.expand_dims(tf.reduce_sum({b} * {c}, 1), 1))",
    "{a} + tf.reduce_mean({b})",
    "tf.reduce_mean(tf.expand_dims({a}, 0) * tf.expand_dims(tf.sin({b}), 2), 1)",
    "tf.cumsum({a}, 1, reverse=True) / N",
    "{a} + tf.cast({i}, {a}.dtype) / N",
    "tf.stop_gradient({a}) + {b}",
    "number_of(tf.bitcast(whole_product({a}, {b}), tf.uint8)[1, :, -2], {a}) + {c}",
    "number_of(bits(whole_product({a}, {b})) - bits(whole_product({b}, {c})), {a})",
    "number_of(bits(whole_product({a}, {b})) + bits(whole_product({b}, {c})), {a})",
    "tf.stop_gradient(tf.bitcast(tf.transpose(bits(tf.tanh({a}))), {a}.dtype)) + {a}",
    "tf.zeros_like({a})",
    "tf.ones_like({a}) * 0.3",
]

VIEWS = [
    "tf.identity({a})",
    "tf.transpose({a})",
    "{a}[::-1]",
    "{a}[:, ::-1] + {a}",
    "tf.transpose({a}) + {a}",
    "tf.reshape(tf.reshape(tf.transpose({a}), [-1])[::-1], [size, -1])",
    "tf.concat([{a}[1:], {b}[:1]], 0)",
    "tf.concat([{a}, tf.tanh({b})], 1)[:, ::2]",
    "tf.split(tf.tanh(tf.concat([{a}, {b}], 1)), 2, 1)[1]",
    "tf.stack([{a}, {b}, {c}])[{i} % 3]",
    "tf.reshape(tf.stack(tf.unstack(tf.reshape({a}, [4, -1]))[::-1], 1), [N, N])",
    "tf.tile({a}[:1], [N, 1])",
    "tf.fill([N, N], {a}[1, 0])",
    "tf.pad({a}[1:, :-1], [[0, 1], [1, 0]])",
    "{a} * tf.tanh({b}[{i}])",
    "tf.gather({a}, (tf.range(N) * {i} + {j}) % N) * 1",
    "tf.unsorted_segment_sum({a}, (tf.range(N) * {i}) % N, N)",
    "tf.slice(tf.concat([{a}, {b}], 0), [{i}, 0], [N, N])",
    "tf.diag(tf.diag_part({a}))",
]

# Shapes in these depend on values.
DYNAMIC = [
    "{a} + tf.reduce_sum(tf.boolean_mask({b}, {c}[0] > 0.123), 0) / N",
    "{a} + tf.reduce_sum({b}[: {i}], 0) / N",
    "tf.concat([{a}[{i} :], {b}[: {i}]], 0)",
    "{a} * tf.cast(tf.size(tf.unique(tf.stack([{i}, {j}, 1]))[0]), {a}.dtype) / 3",
    "{a} + tf.reduce_mean(tf.tile({b}, [{i} + 1, 1]), 0)",
]

INTEGERS = [
    "({i} + {j} + 1) % N",
    "({i} * 2 + tf.shape(rows)[0]) % N",
    "tf.reduce_sum(tf.cast({a} > 0.123, tf.int32)) % N",
    "tf.constant(1)",
]

PREDICATES = [
    "flag",
    "tf.logical_not(flag)",
    "{i} > {j}",
    "tf.equal({i} % 2, 0)",
    "tf.reduce_sum({a}) > 0.123",
    "{a}[0, 1] < 0.123",
    "tf.constant(True)",
]

TRIP_COUNTS = ["2", "3", "{i} % 4", "{i} % 4 + 1", "tf.shape(rows)[0]"]

WRITES = [
    "tf.assign({v}, {a})",
    "tf.assign({v}, tf.transpose({a}))",
    "tf.assign_add({v}, 0.1 * tf.tanh({a}))",
    "tf.assign_sub({v}, 0.1 * tf.sin({a}))",
    "tf.scatter_update({v}, [{i}], {a}[:1])",
    "tf.scatter_add({v}, [{i}, {j}], tf.tanh({a}[:2]))",
    "{v}[1:].assign({a}[:-1])",
]

# TensorFlow's read of a reference variable shares its memory, so each is used at once.
READS = [
    "{v}.read_value() * 0.9",
    "{v}.read_value() + {a}",
    "tf.transpose({v}.read_value() - 0.1)",
    "across_a_wait({v}.read_value()) * {a}",
]
