"""A memory network that addresses by content, by shifts and by sorted usage, in tf.scan."""

from common import ALL, minimize, tf, train, values

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 1e-3
BATCH, SLOTS, WIDTH = 2, 5, 3


def allocation(usage):
    free, order = tf.nn.top_k(1 - usage, SLOTS)
    shares = free * tf.cumprod(1 - free, 1, exclusive=True)
    rows = zip(tf.unstack(shares), tf.unstack(order))
    return tf.stack([tf.gather(share, tf.invert_permutation(places)) for share, places in rows])


def by_content(memory, key, shift):
    likeness = tf.matmul(tf.nn.l2_normalize(memory, 2), tf.nn.l2_normalize(key, 1)[:, :, None])
    focus = tf.nn.softmax(3 * likeness[:, :, 0])
    rolled = [tf.concat([focus[:, i:], focus[:, :i]], 1) for i in (-1, 0, 1)]
    sharp = tf.reduce_sum(tf.stack(rolled, 2) * tf.nn.softmax(shift)[:, None], 2) ** 1.5
    return sharp / tf.reduce_sum(sharp, 1, True)


def run(env):
    bits = tf.placeholder(tf.float32, [None, BATCH, WIDTH])
    controller = tf.get_variable("controller", [2 * WIDTH, 4 * WIDTH])

    def tick(state, row):
        memory, usage, read = state
        h = tf.matmul(tf.concat([row, read], 1), controller)
        key, shift, erase, add = tf.split(h, 4, 1)
        write = 0.7 * allocation(usage)
        memory *= 1 - write[:, :, None] * tf.sigmoid(erase)[:, None]
        memory += write[:, :, None] * tf.tanh(add)[:, None]
        read = tf.reduce_sum(by_content(memory, key, shift)[:, :, None] * memory, 1)
        return memory, usage + write - usage * write, read

    memory = tf.tile(tf.get_variable("memory", [1, SLOTS, WIDTH]), [BATCH, 1, 1])
    usage = tf.constant(env.rng.uniform(0.1, 0.6, [BATCH, SLOTS]), tf.float32)
    _, usages, reads = tf.scan(tick, bits, (memory, usage, tf.zeros([BATCH, WIDTH])))
    loss = tf.losses.sigmoid_cross_entropy(tf.reverse(bits, [0]), 4 * reads)
    step = minimize(tf.train.RMSPropOptimizer(0.05, momentum=0.9), loss)
    sess, losses = env.start(), []
    for length in (3, 5, 4):
        feed = {bits: env.integers(2, length, BATCH, WIDTH)}
        losses.append(train(sess, step, loss, feed, 2))
    return {"losses": losses, "usage": sess.run(usages, feed), "weights": values(sess)}
