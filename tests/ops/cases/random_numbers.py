"""Random numbers: TensorFlow's own where Berth promises them, and its distributions elsewhere."""

import itertools

import numpy as np

from tests.ops.harness import FLOATS, INDICES, REALS, case, tf

SEEDS = {"seed": 87654321, "seed2": -7}
SHAPES = [[3, 7], [], [0, 2]]
PHILOX = np.int32(1)
KEY_COUNTER = [np.uint64([2**63 + 5]), np.uint64([2**64 - 2, 9]), PHILOX]


def run_thrice(t, fetches):
    for _ in range(3):
        t.run(fetches)


@case(each=["RandomUniform", "RandomStandardNormal", "TruncatedNormal"])
def stateful_floats(t, name):
    run_thrice(
        t,
        [
            t.op(name, np.int32(shape), dtype=dtype, **SEEDS)
            for dtype, shape in itertools.product(FLOATS, SHAPES)
        ],
    )
    t.error(t.op(name, np.int32([2, -1]), dtype=np.float32))
    unseeded = [t.op(name, [8], dtype=np.float32) for _ in range(2)]
    draws = t.on_target(unseeded) + t.on_target(unseeded)
    assert len({draw.tobytes() for draw in draws}) == 4


def bounds():
    for dtype in INDICES:
        limits = np.iinfo(dtype)
        for low, high in [(-3, 8), (5, 6), (limits.min, limits.max)]:
            yield dtype(low), dtype(high)


@case
def stateful_integers(t):
    run_thrice(t, [t.op("RandomUniformInt", [3, 5], *pair, **SEEDS) for pair in bounds()])
    t.run(t.op("RandomUniformInt", [0], np.int32(2), np.int32(2), **SEEDS))
    t.error(t.op("RandomUniformInt", [1], np.int32(2), np.int32(2)), match="Need minval < maxval")


@case(each=["", "V2"])
def stateless(t, version):
    sources = [KEY_COUNTER] if version else [[np.int32([-1, 2])], [np.int64([2**40, 0])]]
    for source, shape in itertools.product(sources, SHAPES):

        def draw(name, *parameters, source=source, shape=shape, **attributes):
            t.check(
                t.op(
                    "Stateless" + name + version,
                    np.int32(shape),
                    *source,
                    *parameters,
                    **attributes,
                )
            )

        for name, dtype in itertools.product(
            ["RandomUniform", "RandomNormal", "TruncatedNormal"], FLOATS
        ):
            draw(name, dtype=dtype)
        for pair in bounds():
            draw("RandomUniformInt", *pair)
        for dtype in INDICES + [np.uint32, np.uint64]:
            draw("RandomUniformFullInt", dtype=dtype)


@case
def keys_and_counters(t):
    for seed in (np.int32([-1, 2]), np.int64([3, 2**50])):
        t.check(list(t.op("StatelessRandomGetKeyCounter", seed)))
        t.check(list(t.op("StatelessRandomGetKeyCounterAlg", seed)))
        t.check(tf.nn.experimental.stateless_dropout(t.input(t.normal(40)), 0.3, t.input(seed)))
    t.check(t.op("StatelessRandomGetAlg"))
    t.error(t.op("StatelessRandomUniform", [2], np.int32([1, 2, 3])), match="shape [2]")
    t.error(t.op("StatelessRandomUniformV2", [2], *KEY_COUNTER[:2], np.int32(7)), match="algorithm")


@case
def generator(t):
    state = tf.Variable(np.int64([-600, 4, 99]))  # The counter soon carries into its upper half.
    source = [state.handle, PHILOX]
    t.initialize()
    for node in (
        t.op("RngReadAndSkip", *source, np.uint64(2)),
        t.op("StatefulUniform", state.handle, np.int64(1), [5]),
        t.op("RngSkip", state.handle, np.int64(1), np.int64(3)),
    ):
        t.run(node)
        t.run(state)
    source[1] = np.int64(1)
    t.run(t.op("StatefulStandardNormalV2", *source, [2, 3]))
    t.run(t.op("StatefulTruncatedNormal", *source, [7], dtype=np.float64))
    t.run(t.op("StatefulUniformInt", *source, [6], np.int64(-4), np.int64(90)))
    t.run(t.op("StatefulUniformFullInt", *source, [3]))
    t.run(state)
    heads = t.op("StatefulRandomBinomial", *source, [SAMPLES], np.float32(20), np.float32(0.25))
    assert abs(t.on_target(heads).mean() - 5) < 0.2


@case
def shuffle(t):
    values = [t.sample(object, 9), t.normal(14, 2), t.normal(1, 3), t.normal(), t.normal(0)]
    run_thrice(t, [t.op("RandomShuffle", value, **SEEDS) for value in values])
    t.check([t.op("StatelessShuffle", value, *KEY_COUNTER) for value in values[1:]])


@case
def multinomial(t):
    draws = []
    for dtype, index in zip(REALS, INDICES):
        logits = t.normal(2, 6, dtype=dtype)
        logits[0, ::2] = -np.inf
        for samples in (1, 6, 0):
            draws.append(t.op("Multinomial", logits, samples, output_dtype=index, **SEEDS))
            draws.append(t.op("StatelessMultinomial", logits, samples, np.int32([1, 2])))
    run_thrice(t, draws)
    t.error(t.op("Multinomial", t.normal(2, 3), np.int32(-1)), match="non-negative")


SAMPLES = 4000


def check_distribution(t, samples):
    """The Kolmogorov-Smirnov test of each column against TensorFlow's samples, at about 1e-6."""
    expected, actual = t.oracle.run(samples), t.on_target(samples)
    assert (expected.dtype, expected.shape) == (actual.dtype, actual.shape)
    for left, right in zip(np.sort(expected, 0).T, np.sort(actual, 0).T):
        points = np.concatenate([left, right])
        gap = np.searchsorted(left, points, "right") - np.searchsorted(right, points, "right")
        assert np.abs(gap).max() < 0.06 * SAMPLES, samples.op.type


@case
def distributions(t):
    seed, shape = [1, 2], [SAMPLES, 4]
    key_counter = [tf.constant(part) for part in KEY_COUNTER]
    rates = tf.constant([0.2, 1.0, 7.5, 300.0])
    for samples in (
        t.op("RandomGamma", [SAMPLES], rates, **SEEDS),
        t.op("StatelessRandomGammaV2", shape, seed, rates),
        t.op("StatelessRandomGammaV3", shape, *key_counter, rates),
        t.op("RandomPoissonV2", [SAMPLES], rates, **SEEDS),
        t.op("StatelessRandomPoisson", shape, seed, rates, dtype=np.int32),
        t.op("StatelessRandomBinomial", shape, seed, [0.0, 5.0, 40.0, 900.0], [0.5, 0.1, 0.8, 0.5]),
    ):
        check_distribution(t, samples)
    limits = [
        [0.0, 1.0, 0.0, 0.0],
        [1.0, 2.0, 1.0, 1.0],
        [-2.0, 0.5, 5.0, -9.0],
        [2.0, 1.0, 50.0, -8.9],
    ]
    stateful = t.op("ParameterizedTruncatedNormal", shape[::-1], *limits, **SEEDS)
    check_distribution(t, tf.transpose(stateful))
    check_distribution(t, t.op("StatelessParameterizedTruncatedNormal", shape, seed, *limits))
    t.error(t.op("ParameterizedTruncatedNormal", [2], 0.0, np.float32(-1), 0.0, 1.0))


@case(clients=["1.1"])
def first_poisson(t):
    check_distribution(t, tf.random_poisson([0.5, 30.0], [SAMPLES], seed=1))


@case(each=["Uniform", "LogUniform", "LearnedUnigram", "ThreadUnsafeUnigram", "FixedUnigram"])
def candidates(t, name):
    attributes = dict(SEEDS, num_true=2, range_max=21)
    if name == "FixedUnigram":
        attributes.update(unigrams=list(t.uniform(1, 50, 20)), distortion=0.75, num_reserved_ids=1)
    truth = t.integers(0, 21, 4, 2, dtype=np.int64)

    def sampler(classes, count, unique):
        return list(
            t.op(name + "CandidateSampler", classes, num_sampled=count, unique=unique, **attributes)
        )

    run_thrice(t, [sampler(truth, 9, unique) for unique in (False, True)])
    t.error(sampler(truth, 22, True), match="range is too small")
    t.error(sampler(truth[:, :1], 3, True), match="true_classes")


@case
def all_candidates_and_hits(t):
    truth = t.integers(0, 6, 5, 2, dtype=np.int64)
    t.check(list(t.op("AllCandidateSampler", truth, num_true=2, num_sampled=6, unique=True)))
    for sampled in ([4, 1, 0], [9]):
        t.check(list(t.op("ComputeAccidentalHits", truth, np.int64(sampled), num_true=2)))


@case(each=[0, 5])
def k_means(t, seed):
    points, seed = t.normal(40, 3), np.int64(seed)
    for retries in np.int64([-1, 0, 2]):
        t.check(t.op("KmeansPlusPlusInitialization", points, np.int64(6), seed, retries))
    t.check(t.op("KMC2ChainInitialization", t.uniform(0, 4, 50), seed))
    for k in np.int64([1, 3, 9]):
        t.check(t.op("NearestNeighbors", points, t.normal(5, 3), k))
    t.error(t.op("KmeansPlusPlusInitialization", points, np.int64(41), seed, np.int64(0)))
