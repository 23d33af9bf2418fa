"""Elementwise functions, comparisons, casts and selection."""

import numpy as np

from tests.ops.harness import (
    ALL_TYPES,
    FLOATS,
    INDICES,
    INTEGERS,
    NUMBERS,
    REALS,
    SIGNED,
    SPECIAL,
    case,
    tf,
)

SHAPES = [(), (0, 3), (2, 37)]
SHAPE_PAIRS = [((), ()), ((2, 3), ()), ((), (3,)), ((2, 1, 3), (4, 1)), ((0, 3), (1, 3))]
FLOAT_UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Inv
IsFinite IsInf IsNan Log Log1p Neg Reciprocal Rint Round Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tan
Tanh"""
ARITHMETIC = "Add AddV2 Div FloorDiv FloorMod Maximum Minimum Mul Pow RealDiv SquaredDifference Sub"
GUARDED = ["DivNoNan", "MulNoNan", "Xdivy", "Xlog1py", "Xlogy"]
COMPARISONS = ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]


def special_pairs(dtype):
    values = np.array(SPECIAL + [2.5, -3], dtype)
    return values[:, None], values


def nonzero(t, dtype, *shape):
    values = t.sample(dtype, *shape)
    return np.where(values == 0, 3, values).astype(dtype)


@case(each=FLOAT_UNARY.split())
def unary(t, name):
    for dtype in REALS if name == "Rint" else FLOATS:
        t.check(t.op(name, t.normal(2, 37, dtype=dtype)))
    for dtype in REALS:
        t.check(t.op(name, np.array(SPECIAL + [0.5, 1.5, -2.5, 200, -200], dtype)))
    for shape in SHAPES:
        t.check(t.op(name, t.normal(*shape)))


@case(
    each=[
        "Inv",
        "Reciprocal",
        "Rsqrt",
        "Sigmoid",
        "Sqrt",
        "Tanh",
        "Erf",
        "Lgamma",
        "Digamma",
        "Erfinv",
        "Ndtri",
        "BesselI0e",
    ]
)
def unary_gradient(t, name):
    for dtype in REALS:
        x = t.input(t.uniform(0.2, 0.9, 2, 5, dtype=dtype))
        t.gradients(t.gradients(t.op(name, x), [x], 1e-4), [x], 1e-4)


@case
def integer_unary(t):
    for name in ["Abs", "Neg", "Sign", "Square"]:
        for dtype in SIGNED:
            t.check(t.op(name, t.integers(-128, 128, 40, dtype=dtype)))
    for dtype in INTEGERS:
        bits = t.integers(-(2**31), 2**31, 40, dtype=dtype)
        t.check([t.op("Invert", bits), t.op("PopulationCount", bits)])


@case(each=ARITHMETIC.split() + GUARDED + ["Atan2", "TruncateDiv"])
def binary(t, name):
    for dtype in FLOATS if name in ARITHMETIC.split() else REALS:
        t.check(t.op(name, t.normal(19, dtype=dtype), t.uniform(1, 2, 19, dtype=dtype)))
    for left, right in SHAPE_PAIRS:
        t.check(t.op(name, t.normal(*left), t.normal(*right)), 1e-4)
    t.check(t.op(name, *special_pairs(np.float64)))
    t.error(t.op(name, t.normal(2, 3), t.normal(2)), match="Incompatible shapes")


@case(
    each=[
        "AddV2",
        "Sub",
        "Mul",
        "Maximum",
        "Minimum",
        "BitwiseAnd",
        "BitwiseOr",
        "BitwiseXor",
        "LeftShift",
        "RightShift",
    ]
)
def integer_binary(t, name):
    for dtype in INTEGERS:
        t.check(
            t.op(name, t.integers(-999, 999, 5, 1, dtype=dtype), t.integers(-9, 70, 9, dtype=dtype))
        )


@case(each=["Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod"])
def integer_division(t, name):
    for dtype in INTEGERS if name in ("FloorDiv", "FloorMod") else INDICES:
        t.check(t.op(name, t.sample(dtype, 9, 1), nonzero(t, dtype, 12)))
    t.check(t.op(name, np.zeros([0], np.int32), np.int32(0)))
    if not name.startswith("Truncate"):  # There TensorFlow reports an internal error.
        t.error(t.op(name, np.int32([4, 5]), np.int32([1, 0])), match="Integer division by zero")


@case
def powers(t):
    x = t.input(np.float32(SPECIAL + [-2.5, 3.5]))
    t.check([tf.pow(x, exponent) for exponent in (0.0, 1.0, 2.0, 3.0, 0.25, -1.0)])
    for dtype in INDICES:
        t.check(t.op("Pow", t.sample(dtype, 7, 1), np.arange(5, dtype=dtype)))
    t.error(t.op("Pow", np.int32([2]), np.int32([-1])), match="negative integer powers")


@case(each=["Mul", "RealDiv", "Maximum", "Pow", "SquaredDifference", "Atan2", "FloorMod"] + GUARDED)
def binary_gradient(t, name):
    x, y = (t.input(t.uniform(0.5, 2, *shape), static=False) for shape in [(2, 1, 3), (4, 1)])
    t.gradients(t.op(name, x, y), [x, y])


@case(each=COMPARISONS)
def comparison(t, name):
    for dtype in ALL_TYPES if name in COMPARISONS[:2] else NUMBERS:
        t.check(t.op(name, t.sample(dtype, 6, 1), t.sample(dtype, 7)))
    t.check(t.op(name, *special_pairs(np.float32)))


@case
def lenient_comparisons(t):
    for name in COMPARISONS[:2]:
        t.check(t.op(name, t.normal(2), t.normal(3), incompatible_shape_error=False))
    t.check(t.op("ApproximateEqual", t.normal(30), t.normal(30), tolerance=0.7))


@case
def logic(t):
    a, b = np.array([[True], [False]]), np.array([True, False])
    t.check([t.op("LogicalAnd", a, b), t.op("LogicalOr", a, b), t.op("LogicalNot", a)])


@case
def add_strings(t):
    for left, right in SHAPE_PAIRS:
        t.check(t.op("Add", t.sample(object, *left), t.sample(object, *right)))


@case(each=NUMBERS + [np.bool_])
def cast(t, source):
    x = t.input(np.array([0, 1, 0.5, 2.75, 100, 127]).astype(source))
    t.check([t.op("Cast", x, DstT=tf.as_dtype(target)) for target in NUMBERS + [np.bool_]])


@case
def cast_edges(t):
    t.check(
        [
            t.op("Cast", np.float32(SPECIAL + [1e30]), DstT=d)
            for d in (tf.half, tf.bfloat16, tf.bool)
        ]
    )
    t.check([t.op("Cast", np.int64([-1, 300, 2**40 + 5]), DstT=d) for d in (tf.uint8, tf.int32)])
    t.check(t.op("Cast", np.float32([-2.9, 2.9]), DstT=tf.int32))
    t.error(t.op("Cast", t.sample(object, 2), DstT=tf.float32))


@case
def select(t):
    for dtype in ALL_TYPES:
        x, y = t.sample(dtype, 4, 3), t.sample(dtype, 4, 3)
        t.check([t.op("Select", t.sample(np.bool_, *shape), x, y) for shape in [(), (4,), (4, 3)]])
        t.check(t.op("SelectV2", t.sample(np.bool_, 2, 1, 3), x, y[0]))
    t.error(t.op("Select", t.sample(np.bool_, 3), t.normal(4, 3), t.normal(4, 3)))
    t.error(t.op("Select", np.bool_(True), t.normal(4, 3), t.normal(3)))
    t.error(t.op("SelectV2", t.sample(np.bool_, 4), t.normal(4, 3), t.normal(3)))


@case
def clip(t):
    for dtype in REALS + INDICES:
        x = t.sample(dtype, 3, 4)
        t.check([t.op("ClipByValue", x, dtype(0), dtype(1)), t.op("ClipByValue", x, dtype(-9), -x)])
    t.error(t.op("ClipByValue", t.normal(3, 4), t.normal(4), np.float32(9)))


@case
def add_n(t):
    for dtype in FLOATS + INDICES:
        t.check([t.op("AddN", [t.sample(dtype, *shape) for _ in range(3)]) for shape in SHAPES])
    t.check(t.op("AddN", [t.normal(5) for _ in range(60)]))
    t.check(t.op("AccumulateNV2", [t.normal(5), t.normal(5)], shape=[5]))
    t.error(t.op("AddN", [t.normal(2, 3), t.normal(3)]), match="same size and shape")


@case(each=["CheckNumerics", "CheckNumericsV2"])
def check_numerics(t, name):
    t.check([t.op(name, t.normal(*shape), message="m") for shape in SHAPES])
    for bad, word in [(np.nan, "NaN"), (-np.inf, "Inf")]:
        t.error(t.op(name, np.float32([1, bad]), message="loss"), match="loss : Tensor had " + word)


@case(
    each=["Lgamma", "Digamma", "Erfinv", "Ndtri", "BesselI0", "BesselI0e", "BesselI1", "BesselI1e"]
)
def special_unary(t, name):
    values = [0, 1, -1, np.nan, 1e-30, 1e-5, 0.3, 0.5, 0.75, 0.999, -0.4, -2.5, 7, 19, 21, -60]
    for dtype in REALS:
        t.check([t.op(name, np.array(values, dtype)), t.op(name, t.uniform(0, 1, 0, dtype=dtype))])


@case(each=["Igamma", "Igammac", "IgammaGradA", "RandomGammaGrad"])
def incomplete_gamma(t, name):
    a, x = np.array([[0.01], [0.5], [1], [3], [40]]), np.array([0, 1e-3, 0.7, 2, 4, 35, 60])
    t.check([t.op(name, a, x), t.op(name, np.array([-1, 1, np.nan]), np.array([1, -1.0, 1]))], 1e-8)
    # TensorFlow's float32 underflows far out in the tail of the last shape.
    t.check(t.op(name, np.float32(a[:-1]), np.float32(x)), 1e-4)


@case
def other_special_functions(t):
    a, b = np.exp(t.normal(2, 40, dtype=np.float64) * 2)
    t.check(t.op("Betainc", a, b, np.linspace(0, 1, 40)))
    t.check(t.op("Betainc", np.float32(2), np.float32([-1, 3, 3]), np.float32([0.5, 0.5, 2])))
    t.check(t.op("Zeta", np.array([[0.5], [1], [1.5], [2], [9]]), np.array([-2.5, 0.1, 1, 30])))
    t.check(t.op("Polygamma", np.array([[0], [1], [2], [0.5]]), np.array([0.1, 1, 30])))
    for dtype in REALS:
        values = np.array([1, -1, 2.5, -3e10, np.inf, np.nan], dtype)
        t.check(t.op("NextAfter", values[:, None], values), 0)


@case(each=["InvGrad", "ReciprocalGrad", "RsqrtGrad", "SigmoidGrad", "SqrtGrad", "TanhGrad"])
def gradient_from_output(t, name):
    for dtype in REALS + [np.float16]:
        t.check(t.op(name, t.uniform(0.2, 0.9, 19, dtype=dtype), t.normal(19, dtype=dtype)))
