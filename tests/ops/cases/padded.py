"""What follows a Unique or a Where, whose sizes are computed at their bounds."""

import numpy as np

from tests.ops.harness import ALL_CLIENTS, case, ints, tf

MASKS = [[0, 0, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1], [1, 1, 1, 1]]
IDS = [[2, 2, 2, 2], [4, 0, 4, 1], [3, 1, 0, 2]]
OPTIMIZERS = [
    tf.train.AdagradOptimizer,
    tf.train.AdamOptimizer,
    tf.train.FtrlOptimizer,
    tf.train.GradientDescentOptimizer,
    tf.train.RMSPropOptimizer,
]


def for_each_mask(t, mask, fetches):
    """Each fetch has its own step, since one that needs exact shapes ends the padding for all."""
    for fetch in fetches:
        for flags in MASKS:
            t.step(fetch, {mask: np.array(flags, bool)})


@case
def masked_rows(t):
    mask = t.input(np.ones(4, bool))
    rows = tf.boolean_mask(t.input(t.uniform(1, 2, 4, 3)), mask)
    column = tf.gather_nd(t.input(t.normal(4, 1)), tf.where(mask))
    for_each_mask(
        t,
        mask,
        [
            rows,
            tf.log(rows) * column + [1, 2, 3],
            [tf.shape(rows), tf.size(rows)],
            [tf.reduce_sum(1 / rows), tf.reduce_sum(rows, 1), tf.reduce_sum(rows, -2)],
            [tf.reduce_mean(rows), tf.reduce_mean(rows, 0), tf.reduce_mean(rows, 1, True)],
            tf.reshape(rows, [-1, 3, 1]),
            tf.reshape(rows, [-1]),
            tf.reshape(rows, [-1, 2]),
            tf.squeeze(column),
            tf.squeeze(column, [0]),
            tf.reduce_max(rows),
        ],
    )


@case
def sizes_that_only_sometimes_agree(t):
    mask = t.input(np.ones(4, bool))
    x = tf.boolean_mask(t.input(t.normal(4)), mask)
    other = tf.boolean_mask(t.input(t.normal(4)), t.input(np.array([1, 1, 0, 0], bool)))
    unknown = t.input(t.normal(4), static=False)
    for_each_mask(
        t, mask, [x + other, x * unknown, tf.gather(x, 1), tf.gather(unknown[:3], tf.where(mask))]
    )


@case(v2=False)
def in_regions(t):
    mask = t.input(np.ones(4, bool))
    x = t.input(t.normal(4))
    kept = tf.boolean_mask(x, mask)

    def loop(body, initial):
        shapes = [tf.TensorShape([]), tf.TensorShape(None)]
        return tf.while_loop(
            lambda i, _: i < 3, lambda i, y: (i + 1, body(y)), [0, initial], shapes
        )

    for_each_mask(
        t,
        mask,
        [
            tf.cond(tf.size(kept) > 1, lambda: kept * 2, lambda: x),
            loop(lambda y: y + tf.reduce_sum(tf.boolean_mask(x, x > tf.reshape(y, []))), 0.0),
            loop(lambda y: y + tf.reduce_prod(kept), 0.0),
            loop(
                lambda y: tf.boolean_mask(tf.reshape(y, [-1]), tf.reshape(y, [-1]) > -1) - 0.5, kept
            ),
        ],
    )


@case(each=OPTIMIZERS, clients=ALL_CLIENTS)
def embedding_is_trained(t, optimizer):
    ids = t.input(ints(*IDS[0]))
    table = tf.Variable(t.normal(5, 2))
    step = optimizer(0.1).minimize(tf.reduce_sum(tf.square(tf.gather(table, ids))))
    t.initialize()
    for batch in IDS:
        t.run(step, {ids: batch})
        t.run(tf.global_variables())


@case(v2=False)
def merged_updates(t):
    ids = t.input(ints(*IDS[0]))
    distinct, numbers = tf.unique(ids)
    count = tf.shape(distinct)[0]
    values = t.input(t.normal(4, 2))
    sums = tf.unsorted_segment_sum(values, numbers, count)
    table = tf.Variable(t.normal(5, 2))
    t.initialize()
    for batch in [*IDS, [1, 5, 1, 1], [1, -1, 1, 1]]:
        t.step(tf.unsorted_segment_sum(values, [0, -1, 1, 1], count), {ids: batch})
        t.step(tf.unique_with_counts(ids), {ids: batch})
    for batch in IDS:
        t.run(tf.scatter_add(table, distinct, sums), {ids: batch})
    t.error(tf.scatter_update(table, distinct, sums), {ids: [7, 1, 7, 7]}, match="7 is not in")
