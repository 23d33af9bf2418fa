"""A classifier with seeded dropout, softmax loss and weight decay, trained on minibatches."""

from common import ALL, dense, minimize, tf, values

GROUP = "models"
VERSIONS = ALL


def run(env):
    x, labels = tf.placeholder(tf.float32, [None, 10]), tf.placeholder(tf.int32, [None])
    keep = tf.placeholder_with_default(1.0, [])
    hidden = tf.nn.dropout(tf.nn.relu(dense(x, 24, "first")), keep, seed=1)
    hidden = tf.nn.dropout(tf.nn.elu(dense(hidden, 16, "second")), keep, seed=2)
    logits = dense(hidden, 4, "logits")
    errors = tf.nn.softmax_cross_entropy_with_logits(labels=tf.one_hot(labels, 4), logits=logits)
    loss = tf.reduce_mean(errors) + 1e-3 * tf.add_n(
        [tf.nn.l2_loss(v) for v in tf.trainable_variables()]
    )
    step = minimize(tf.train.GradientDescentOptimizer(0.2), loss)
    right = tf.equal(tf.cast(tf.argmax(logits, 1), tf.int32), labels)
    evaluation = [tf.nn.softmax(logits), tf.reduce_mean(tf.cast(right, tf.float32))]

    def batch(size, rate):
        data = env.normal(size, 10)
        return {x: data, labels: data[:, :4].argmax(1), keep: rate}

    sess = env.start()
    test = batch(20, 1.0)
    del test[keep]
    return {
        "losses": [sess.run([loss, step], batch(size, 0.8))[0] for size in (16, 16, 16, 7) * 2],
        "evaluation": sess.run(evaluation, test),
        "weights": values(sess),
    }
