"""When two results count as equal."""

import numpy as np

# An element may be off by this much, times the larger of 1 and its magnitude.
TOLERANCES = {"bfloat16": 4e-2, "float16": 5e-3, "float32": 2e-5, "float64": 1e-10}


def difference(expected, actual, tolerance=None):
    """How `actual` differs from `expected`, or None. Only floats have a tolerance."""
    expected, actual = (
        np.array(v, object if isinstance(v, bytes) else None) for v in (expected, actual)
    )
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return "expected %s%s, got %s%s" % (
            expected.dtype,
            list(expected.shape),
            actual.dtype,
            list(actual.shape),
        )
    if expected.dtype.kind == "c":
        return difference(*(np.stack([z.real, z.imag], -1) for z in (expected, actual)), tolerance)
    if expected.dtype.name in TOLERANCES:
        allowed = TOLERANCES[expected.dtype.name] if tolerance is None else tolerance
        left, right = expected.astype(np.float64), actual.astype(np.float64)
        with np.errstate(all="ignore"):
            close = np.abs(left - right) <= allowed * np.maximum(1, np.abs(left))
            equal = (
                (left == right) | (np.isnan(left) & np.isnan(right)) | (close & np.isfinite(left))
            )
    else:
        equal = np.asarray(expected == actual)
    if equal.all():
        return None
    at = np.unravel_index(np.argmin(equal), equal.shape) if equal.shape else ()
    return "%d of %d %s elements differ; at %s expected %s, got %s" % (
        equal.size - equal.sum(),
        equal.size,
        expected.dtype,
        [int(i) for i in at],
        expected[at],
        actual[at],
    )
