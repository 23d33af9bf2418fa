"""What files of cases import."""

import collections

import numpy as np

from tests.ops.sessions import VERSION, tf

ALL_CLIENTS = ("1.1", "1.14", "2.19")
OLD_CLIENTS = ALL_CLIENTS[:2]

HALVES = [np.float16] + ([tf.bfloat16.as_numpy_dtype] if VERSION == "2.19" else [])
REALS = [np.float32, np.float64]
FLOATS = HALVES + REALS
INDICES = [np.int32, np.int64]
SIGNED = [np.int8, np.int16] + INDICES
UNSIGNED = [np.uint8, np.uint16] + ([np.uint32, np.uint64] if VERSION == "2.19" else [])
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
ALL_TYPES = NUMBERS + [np.bool_, object]
MOVED = [np.bool_, np.float16, np.float32, np.int64, object]  # One of each size, and strings.

SPECIAL = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]

Case = collections.namedtuple("Case", "family name build clients v2")
CASES = []


def ints(*values, dtype=np.int32):
    return np.array(values, dtype)


def case(build=None, *, each=None, clients=("2.19",), v2=True):
    """Registers `build(trial)`, or `build(trial, item)` for each item of `each`.

    With v2=False, TensorFlow 2 builds Switch/Merge control flow and reference variables.
    """
    if build is None:
        return lambda build: case(build, each=each, clients=clients, v2=v2)
    family = build.__module__.split(".")[-1]
    if each is None:
        CASES.append(Case(family, build.__name__, build, clients, v2))
    for item in each or ():
        name = "%s/%s" % (build.__name__, getattr(item, "__name__", item))
        CASES.append(Case(family, name, lambda t, item=item: build(t, item), clients, v2))
    return build
