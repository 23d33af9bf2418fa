"""Nested gradient tapes solve a PDE, with Jacobians, a custom gradient and an ODE loop."""

from common import minimize, tf, train

GROUP = "wider"
VERSIONS = ("2.19",)
V2 = True
TOLERANCE = 1e-3


def clip_gradient(x):
    return tf.identity(x), lambda dy: tf.clip_by_norm(dy, 1.0)


def run(env):
    first, last = tf.get_variable("first", [2, 8]), tf.get_variable("last", [8, 2])

    def field(points):
        return tf.nn.swish(tf.sin(2 * points @ first)) @ last

    @tf.function
    def burgers_residual(points):
        with tf.GradientTape() as outer:
            outer.watch(points)
            with tf.GradientTape() as inner:
                inner.watch(points)
                u = tf.tanh(tf.sin(2 * points @ first)) @ last[:, :1]
            slope = inner.gradient(u, points)
        curvature = outer.batch_jacobian(slope, points)
        return slope[:, 0] + u[:, 0] * slope[:, 1] - 0.1 * curvature[:, 1, 1]

    @tf.function(autograph=False)
    def flow(points, duration):
        def midpoint(time, state):
            dt = tf.minimum(0.25, duration - time)
            return time + dt, state + dt * field(state + dt / 2 * field(state))

        return tf.while_loop(lambda time, _: time < duration, midpoint, (0.0, points))[1]

    points, duration = tf.placeholder(tf.float32, [6, 2]), tf.placeholder(tf.float32, [])
    drift = tf.custom_gradient(clip_gradient)(flow(points, duration)) - tf.roll(points, 1, 1)
    loss = tf.reduce_mean(burgers_residual(points) ** 2) + tf.reduce_mean(tf.norm(drift, axis=1))
    step = minimize(tf.train.AdamOptimizer(0.02, epsilon=1e-4), loss)
    speeds = tf.sort(tf.vectorized_map(lambda point: tf.norm(field(point[None])), points))
    sess, feed = env.start(), {points: env.normal(6, 2), duration: 0.9}
    return {"losses": train(sess, step, loss, feed), "speeds": sess.run(speeds, feed)}
