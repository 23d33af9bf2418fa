"""Compares what a program returned on the target with what it returned on the oracle."""

import numpy as np

EXACT_KINDS = "biuSUO"


def leaves(value, path):
    """Yields (path, array) for everything in nested dicts, lists and tuples."""
    if isinstance(value, (dict, list, tuple)) and len(value):
        for key in sorted(value) if isinstance(value, dict) else range(len(value)):
            yield from leaves(value[key], "%s[%s]" % (path, key))
    else:
        yield path, np.asarray([] if value is None else value)


def array_difference(want, got, tolerance):
    """Floats may be off by `tolerance` times the largest finite magnitude in `want`."""
    exact = want.dtype.kind in EXACT_KINDS
    if want.size == 0 or not (exact or np.isfinite(want.astype(np.complex128)).any()):
        return "the oracle's result is empty or has no finite value"
    if got.dtype != want.dtype and not got.dtype.kind == want.dtype.kind in "SU":
        return "dtype %s, expected %s" % (got.dtype, want.dtype)
    if got.shape != want.shape:
        return "shape %s, expected %s" % (got.shape, want.shape)
    if exact:
        wrong = np.ravel(want != got)
    else:
        a, b = (np.ravel(x).astype(np.complex128) for x in (want, got))
        limit = tolerance * np.abs(a[np.isfinite(a)]).max()
        with np.errstate(invalid="ignore"):
            wrong = ~((a == b) | (np.isnan(a) & np.isnan(b)) | (np.abs(a - b) <= limit))
    if not wrong.any():
        return None
    at = wrong.argmax()
    return "%d of %d values differ, first at %d: %s, expected %s" % (
        wrong.sum(),
        wrong.size,
        at,
        got.flat[at],
        want.flat[at],
    )


def difference(want, got, tolerance):
    """The first difference between two result dicts, or None.

    `tolerance` is a number, or a dict from result name to number (absent names are exact).
    """
    if not want:
        return "the program returned nothing"
    if set(got) != set(want):
        return "results %s, expected %s" % (sorted(got), sorted(want))
    for name in sorted(want):
        allowed = tolerance.get(name, 0) if isinstance(tolerance, dict) else tolerance
        expected, actual = dict(leaves(want[name], name)), dict(leaves(got[name], name))
        if set(actual) != set(expected):
            return "%s: structure differs at %s" % (name, min(set(actual) ^ set(expected)))
        for path in expected:
            reason = array_difference(expected[path], actual[path], allowed)
            if reason:
                return "%s: %s" % (path, reason)
    return None
