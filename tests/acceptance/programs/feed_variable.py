"""Feeding a variable overrides it for one run only; assigning to a fed variable is an error."""

from common import ALL, error_of, tf

GROUP = "basics"
VERSIONS = ALL


def run(env):
    x = tf.Variable([1.0, 2.0])
    doubled = x * 2.0
    total = tf.reduce_sum(doubled)
    assign = tf.assign(x, [5.0, 6.0])

    sess = env.session()
    results = {"before_initializer": sess.run(total, {x: [3.0, 4.0]})}
    sess.run(x.initializer)
    results["fed"] = sess.run([x, doubled], {x: [7.0, 8.0]})
    results["fed_midway"] = sess.run(total, {doubled: [0.5, 0.25]})
    results["assign_while_fed"] = error_of(sess.run, assign, {x: [0.0, 0.0]})
    results["unchanged"] = sess.run(x)
    results["assigned"] = [sess.run(assign), sess.run(total)]
    return results
