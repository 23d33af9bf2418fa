"""A tf.data pipeline feeds training until OutOfRangeError, then starts again with new data."""

from common import dense, error_of, minimize, tf, values

GROUP = "input"
VERSIONS = ("1.14", "2.19")
V2 = True


def run(env):
    features, gain = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [])
    dataset = tf.data.Dataset.from_tensor_slices(
        {"x": features, "id": tf.range(tf.shape(features)[0])}
    )
    dataset = dataset.map(lambda row: (row["id"], row["x"] * gain, tf.reduce_sum(row["x"])))
    iterator = tf.data.make_initializable_iterator(dataset.batch(4).repeat(2).prefetch(2))
    ids, x, y = iterator.get_next()
    loss = tf.reduce_mean(tf.square(dense(x, 1, "fit")[:, 0] - y))
    step = minimize(tf.train.GradientDescentOptimizer(0.05), loss)

    def drain(rows, factor):
        sess.run(iterator.initializer, {features: env.normal(rows, 3), gain: factor})
        seen = []
        try:
            while True:
                seen.append(sess.run([ids, x, loss, step])[:3])
        except tf.errors.OutOfRangeError:
            return seen

    sess = env.start()
    return {
        "too_early": error_of(sess.run, ids),
        "first": drain(10, 0.5),
        "exhausted": error_of(sess.run, ids),
        "second": drain(4, 2.0),
        "weights": values(sess),
    }
