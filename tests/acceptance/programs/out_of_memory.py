"""A tensor too large for any machine gives ResourceExhaustedError and the session lives on."""

from common import tf

GROUP = "basics"
VERSIONS = ("1.14", "2.19")  # 1.1 aborts the process on a shape this large.


def run(env):
    side = tf.placeholder(tf.int32, [])
    scale = tf.Variable(2.0)
    block = tf.fill([side, side], scale)

    sess = env.start()
    results = {}
    try:
        sess.run(block, {side: 2**24})
    except tf.errors.ResourceExhaustedError as error:
        results["message"] = "OOM when allocating tensor with shape" in error.message
    results["afterwards"] = sess.run(block, {side: 3})
    return results
