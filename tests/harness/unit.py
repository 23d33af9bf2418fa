"""Runs the unittest cases of a script, and counts them for tools/test. Runs on Python 3.6."""

import sys
import unittest


def main() -> None:
    result = unittest.main(exit=False, warnings="ignore").result
    failures = [getattr(test, "test_case", test) for test, _ in result.failures + result.errors]
    failed = len({test.id() for test in failures})
    passed = max(result.testsRun - failed - len(result.skipped), 0)
    print("%d passed, %d failed, %d skipped" % (passed, failed, len(result.skipped)))
    sys.exit(1 if failed or not passed else 0)
