"""Multi-head cross-attention with a padding mask, written with einsum, and its gradients."""

from common import minimize, tf, train, values

GROUP = "tf2"
VERSIONS = ("2.19",)
V2 = True


def run(env):
    queries, memory = [tf.placeholder(tf.float32, [None, None, 6]) for _ in range(2)]
    lengths = tf.placeholder(tf.int32, [None])
    q, k, v = [
        tf.einsum("btd,dhk->bthk", x, tf.get_variable(name, [6, 2, 4]))
        for name, x in (("q", queries), ("k", memory), ("v", memory))
    ]
    visible = tf.sequence_mask(lengths, tf.shape(memory)[1])[:, tf.newaxis, tf.newaxis]
    focus = tf.nn.softmax(tf.where_v2(visible, tf.einsum("bthk,bshk->bhts", q, k) / 2.0, -1e9))
    y = tf.einsum("bhts,bshk,hkd->btd", focus, v, tf.get_variable("out", [2, 4, 6]))
    loss = tf.reduce_mean(tf.einsum("...d,...d->...", y - queries, y - queries))
    step = minimize(tf.train.GradientDescentOptimizer(0.1), loss)

    sess = env.start()
    feed = {queries: env.normal(2, 3, 6), memory: env.normal(2, 5, 6), lengths: [5, 2]}
    return {
        "losses": train(sess, step, loss, feed),
        "outputs": sess.run([focus, y], feed),
        "weights": values(sess),
    }
