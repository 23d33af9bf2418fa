"""Every suite that tools/test runs, in order. To add one, add a row."""

from tests.harness.suite import Suite

CLIENTS = ["tf-1.1", "tf-1.14", "tf-2.19"]
CPU = "--device cpu"
CARD_BYTES = 5484118016  # What TensorFlow may use of a 6 GB card.

BAZEL_TEST = "tools/bazel test --keep_going --build_tests_only --test_summary=testcase"
ACCEPTANCE = "tests/acceptance/run.py --target {target}"
OPS = "tests/ops/run.py --target {target}"
OP_RECORD = "--record out/op-coverage"

SUITES = [
    Suite("unit", f"{BAZEL_TEST} //..."),
    *(Suite(f"acceptance/cpu/{tf}", ACCEPTANCE, tf, serve=CPU) for tf in CLIENTS),
    *(Suite(f"ops/cpu/{tf}", f"{OPS} {OP_RECORD}", tf, serve=CPU) for tf in CLIENTS),
    Suite("ops/coverage", f"tests/ops/coverage.py --berth {{berth}} {OP_RECORD}", "tf-2.19"),
    *(
        Suite(f"example/{tf}", "examples/lstm.py --target {target}", tf, serve=CPU)
        for tf in CLIENTS
    ),
    *(
        Suite(f"mistakes/{tf}", "tests/acceptance/mistakes.py --target {target}", tf, serve=CPU)
        for tf in CLIENTS[1:]
    ),
    Suite("faults", "tests/acceptance/faults.py --berth {berth}", "tf-2.19"),
    *(
        Suite(
            f"big_lstm/{tf}",
            "tests/acceptance/big_lstm.py --target {target}",
            tf,
            serve=f"{CPU} --memory-limit {CARD_BYTES} --host-memory-limit 0",
            resident_limit=CARD_BYTES,
        )
        for tf in CLIENTS[:2]
    ),
    Suite(
        "asan", f"{BAZEL_TEST} --config=asan -- //core/... -//core/device/cuda/...", sanitized=True
    ),
]
