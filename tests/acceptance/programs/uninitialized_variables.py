"""report_uninitialized_variables follows initialization; an early read names its variable."""

from common import ALL, tf

GROUP = "basics"
VERSIONS = ALL


def run(env):
    kernel = tf.get_variable("encoder_kernel", [2, 2])
    bias = tf.get_variable("encoder_bias", [2])
    tf.Variable(0, False, collections=[tf.GraphKeys.LOCAL_VARIABLES], name="seen")
    report = tf.report_uninitialized_variables()
    flags = [tf.is_variable_initialized(kernel), tf.is_variable_initialized(bias)]

    sess = env.session()
    results = {"at_first": sess.run(report)}
    sess.run(kernel.initializer)
    try:
        sess.run(kernel + bias)
    except tf.errors.FailedPreconditionError as error:
        results["message"] = "Attempting to use uninitialized value encoder_bias" in error.message
    results["partly"] = sess.run([report, flags])
    sess.run(tf.global_variables_initializer())
    results["locals_left"] = sess.run(report)
    sess.run(tf.local_variables_initializer())
    results["shape_when_done"] = sess.run(report).shape
    results["sum"] = sess.run(kernel + bias)
    return results
