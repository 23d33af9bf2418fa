"""Fits tf.distributions of many families by their densities and divergences."""

from common import minimize, tf, train

GROUP = "wider"
VERSIONS = ("1.14", "2.19")
TOLERANCE = 1e-3


def run(env):
    d = tf.distributions
    counts, waits = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, [None])

    def positive(name, *shape):
        return tf.nn.softplus(tf.get_variable(name, shape) + 1)

    topics = d.Dirichlet(positive("topics", 4))
    rate = d.Gamma(positive("shape"), positive("rate"))
    share = d.Beta(positive("heads"), positive("tails"))
    noise = d.StudentT(2 + positive("freedom"), tf.get_variable("center", []), positive("width"))
    documents = d.DirichletMultinomial(tf.reduce_sum(counts, 1), topics.concentration)
    evidence = [
        documents.log_prob(counts),
        d.Multinomial(tf.reduce_sum(counts, 1), probs=topics.mean()).log_prob(counts),
        d.Exponential(rate.mean(), validate_args=True).log_prob(waits),
        d.Laplace(share.mean(), 1.0).log_prob(waits),
        d.Normal(noise.loc, noise.scale).log_survival_function(waits),
        noise.log_prob(waits),
    ]
    priors = [
        (topics, d.Dirichlet([0.5] * 4)),
        (rate, d.Gamma(2.0, 1.0)),
        (share, d.Beta(1.0, 3.0)),
    ]
    loss = sum(d.kl_divergence(q, p) for q, p in priors) - sum(map(tf.reduce_mean, evidence))
    step = minimize(tf.train.AdamOptimizer(0.05, epsilon=1e-4), loss)
    checks = {
        "rate": rate.cdf(waits),
        "share": share.cdf(tf.sigmoid(waits)),
        "noise": [noise.cdf(waits), noise.entropy()],
        "quantiles": d.Normal(0.0, noise.scale).quantile([0.05, 0.6]),
        "covariance": topics.covariance(),
    }
    sess, feed = env.start(), {counts: env.integers(5, 6, 4), waits: env.rng.exponential(size=6)}
    return {"losses": train(sess, step, loss, feed), "checks": sess.run(checks, feed)}
