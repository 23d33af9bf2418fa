"""Top-k gating sends each example to two experts, whose batches change in every step."""

from common import ALL, dense, minimize, tf

GROUP = "wider"
VERSIONS = ALL
TOLERANCE = 5e-4
EXPERTS = 4


def run(env):
    x, y = tf.placeholder(tf.float32, [None, 5]), tf.placeholder(tf.float32, [None, 2])
    batch = tf.shape(x)[0]
    best, chosen = tf.nn.top_k(dense(x, EXPERTS, "gate"), 2)
    gates, owners = tf.reshape(tf.nn.softmax(best), [-1]), tf.reshape(chosen, [-1])
    examples = tf.range(2 * batch) // 2
    parts = tf.dynamic_partition(tf.gather(x, examples), owners, EXPERTS)
    answers = [
        dense(tf.nn.crelu(dense(part, 3, "in%d" % i)), 2, "out%d" % i)
        for i, part in enumerate(parts)
    ]
    places = tf.dynamic_partition(tf.range(2 * batch), owners, EXPERTS)
    weighted = tf.dynamic_stitch(places, answers) * gates[:, None]
    prediction = tf.unsorted_segment_sum(weighted, examples, batch)
    mean, variance = tf.nn.moments(tf.unsorted_segment_sum(gates, owners, EXPERTS), [0])
    loss = tf.losses.mean_squared_error(y, prediction) + 0.1 * variance / tf.square(mean)
    step = minimize(tf.train.FtrlOptimizer(0.2, l1_regularization_strength=1e-3), loss)
    load = tf.bincount(owners, minlength=EXPERTS)

    sess, history = env.start(), []
    for size in (8, 1, 8, 5, 8):
        feed = {x: env.normal(size, 5), y: env.normal(size, 2)}
        history.append(sess.run([loss, load, step], feed)[:2])
    return {"history": history, "prediction": sess.run(prediction, feed)}
