"""A queue runner thread fills a small FIFOQueue while training drains it; both sides block."""

from common import ALL, dense, error_of, minimize, tf, values

GROUP = "input"
VERSIONS = ALL
ROWS = 22


def run(env):
    index = tf.Variable(0, trainable=False).count_up_to(ROWS)
    queue = tf.FIFOQueue(6, [tf.int32, tf.float32], [[], [3]])
    enqueue = queue.enqueue([index, tf.gather(env.normal(ROWS, 3), index)])
    tf.train.add_queue_runner(tf.train.QueueRunner(queue, [enqueue]))
    ids, x = queue.dequeue_many(4)
    loss = tf.reduce_mean(tf.square(dense(x, 1, "fit") - x[:, :1]))
    step = minimize(tf.train.GradientDescentOptimizer(0.1), loss)
    single, rest, size = queue.dequeue(), queue.dequeue_up_to(4), queue.size()

    sess, coordinator = env.start(), tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coordinator)
    try:
        results = {
            "single": sess.run(single),
            "batches": [sess.run([ids, loss, step])[:2] for _ in range(5)],
            "rest": sess.run(rest),
            "closed": error_of(sess.run, ids),
            "size": sess.run(size),
        }
    finally:
        coordinator.request_stop()
        coordinator.join(threads, stop_grace_period_secs=5)
    results["weights"] = values(sess)
    return results
