"""Every suite that tools/test runs, in order. To add one, add a row."""

from dataclasses import replace
from typing import Any, List, Sequence

from tests.harness.server import ROOT, SIMULATOR_ENV, SIMULATOR_TARGET
from tests.harness.suite import Suite

CLIENTS = ["tf-1.1", "tf-1.14", "tf-2.19"]
NEWEST = CLIENTS[-1]
CPU = "--device cpu"
CARD_BYTES = 5484118016  # What TensorFlow may use of a 6 GB card.

BAZEL_TEST = "tools/bazel test --keep_going --build_tests_only --test_summary=testcase"
ACCEPTANCE = "tests/acceptance/run.py --target {target}"
OPS = "tests/ops/run.py --target {target}"
# The simulator builds every kernel with the C++ compiler, so it runs only these cases.
SIMULATED_OPS = "long_sum in_top_k logic to_dense cumulative/Cumsum unsorted_segment/Max"
CONCURRENT_TESTS = (
    "//server:server_test //core/base:base_test //core/memory:memory_test"
    " //core/frontends/tensorflow/resources/... //core/frontends/tensorflow/session:session_test"
)
LAPTOP = "tests/acceptance/laptop.py --berth {berth} --package client/python"
OP_INFO = "tests/pytorch/op_info.py --target {target}"
RANDOM_GRAPHS = "tests/random_graphs/run.py --target {target}"


def from_each(clients: Sequence[str], suite: Suite) -> List[Suite]:
    return [replace(suite, name=f"{suite.name}/{client}", python=client) for client in clients]


def on_simulator(suite: Suite) -> Suite:
    return replace(suite, serve="--device cuda", needs=[SIMULATOR_TARGET], env=SIMULATOR_ENV)


def bazel_test(name: str, arguments: str, **options: Any) -> Suite:
    command = f"{BAZEL_TEST} {arguments}"
    return Suite(name, command, seconds=3600, reads_sources=True, alone=True, **options)


def with_client(suite: Suite) -> Suite:
    return replace(suite, env={"PYTHONPATH": f"{ROOT}:{ROOT}/client/python"})


SUITES = [
    bazel_test("unit", "//..."),
    *from_each(CLIENTS, Suite("acceptance/cpu", ACCEPTANCE, serve=CPU)),
    # Each program once.
    on_simulator(Suite("acceptance/cuda/tf-1.14", f"{ACCEPTANCE} --timeout 600", "tf-1.14")),
    on_simulator(
        Suite("acceptance/cuda/tf-2.19", f"{ACCEPTANCE} --timeout 600 --unless-for 1.14", NEWEST)
    ),
    *from_each(CLIENTS, Suite("ops/cpu", f"{OPS} --record {{scratch}}", serve=CPU)),
    on_simulator(Suite("ops/cuda", f"{OPS} {SIMULATED_OPS}", NEWEST)),
    Suite("random_graphs/tf-1.1", f"{RANDOM_GRAPHS} --count 15", CLIENTS[0], serve=CPU),
    Suite("random_graphs/tf-2.19", f"{RANDOM_GRAPHS} --count 40", NEWEST, serve=CPU),
    Suite(
        "ops/coverage",
        "tests/ops/coverage.py --berth {berth} --record {scratch}",
        NEWEST,
        after="ops/cpu",
    ),
    Suite("ops/list", "tests/ops/op_list.py --berth {berth}", NEWEST, reads_sources=True),
    *from_each(CLIENTS, Suite("master_service", "tests/server/master_service.py")),
    Suite("gpu-check", "tests/gpu_check.py", NEWEST, needs=[SIMULATOR_TARGET], reads_sources=True),
    Suite(
        "step_cost",
        "tests/step_cost.py",
        NEWEST,
        needs=[SIMULATOR_TARGET],
        env={"PYTHONPATH": f"{ROOT}:{ROOT}/bench:{ROOT}/tools/gpu_check"},
    ),
    Suite("package/archive", "tests/package/archive.py", NEWEST, reads_sources=True),
    Suite("package/doctor", "tests/package/doctor.py", NEWEST, needs=[SIMULATOR_TARGET]),
    Suite("package/completion", "tests/package/completion.py", "deploy"),
    Suite("deploy/one_machine", "tests/deploy/one_machine.py", "deploy", reads_sources=True),
    Suite("deploy/monitoring", "tests/deploy/monitoring.py", "deploy"),
    Suite("deploy/helm", "tests/deploy/helm.py", "deploy"),
    Suite("deploy/slurm", "tests/deploy/slurm.py", "deploy"),
    Suite("readme", "tests/readme.py", NEWEST, reads_sources=True),
    Suite("serve", "tests/server/serve.py", NEWEST, needs=[SIMULATOR_TARGET]),
    with_client(Suite("python/session", "tests/python/session.py", NEWEST)),
    with_client(Suite("python/messages", "tests/python/messages.py", NEWEST, reads_sources=True)),
    *from_each(CLIENTS[1:], with_client(Suite("python/beside", "tests/python/beside_tf.py"))),
    *from_each(CLIENTS, with_client(Suite("python/exec", "tests/python/unedited.py"))),
    *from_each(CLIENTS[1:], Suite("remote/laptop", LAPTOP)),
    with_client(Suite("remote/files", "tests/remote/files.py", NEWEST)),
    with_client(Suite("remote/restarts", "tests/remote/restarts.py", NEWEST)),
    with_client(Suite("remote/functions", "tests/remote/functions.py", NEWEST)),
    with_client(Suite("pytorch/programs", "tests/pytorch/run.py --berth {berth}", "torch")),
    with_client(Suite("pytorch/device", "tests/pytorch/device.py", "torch")),
    with_client(
        Suite("pytorch/ops", f"{OP_INFO} --sample 300 --inputs 6 --gradients", "torch", CPU)
    ),
    with_client(Suite("python/access", "tests/python/access.py", NEWEST)),
    with_client(Suite("python/manual", "tests/python/manual.py", NEWEST, reads_sources=True)),
    with_client(Suite("soak", "tests/soak.py --seconds 15", NEWEST)),
    Suite("python/install", "tests/python/install.py", NEWEST),
    Suite("access", "tests/server/access.py", NEWEST),
    *from_each(CLIENTS, Suite("stock_clients", "tests/server/stock_clients.py")),
    Suite("pages", "tests/server/pages.py", NEWEST),
    Suite("commands", "tests/server/commands.py", NEWEST),
    *from_each(CLIENTS, Suite("examples/lstm", "examples/lstm.py --target {target}", serve=CPU)),
    Suite(
        "examples/client",
        "bazel-bin/examples/client {target} examples/xor.pbtxt",
        serve=CPU,
        needs=["//examples:client"],
    ),
    *from_each(
        CLIENTS[1:], Suite("mistakes", "tests/acceptance/mistakes.py --target {target}", serve=CPU)
    ),
    *from_each(
        CLIENTS[1:], Suite("corners", "tests/acceptance/corners.py --target {target}", serve=CPU)
    ),
    Suite(
        "error_docs",
        "tests/server/error_docs.py --target {target}",
        NEWEST,
        serve=CPU,
        reads_sources=True,
    ),
    Suite(
        "three_gibibytes",
        "bazel-bin/tests/client/client_test --gtest_also_run_disabled_tests "
        "--gtest_filter=*DISABLED*",
        needs=["//tests/client:client_test"],
    ),
    *from_each(CLIENTS, Suite("restoring", "tests/checkpoints/restoring.py")),
    Suite("released", "tests/checkpoints/released.py", NEWEST),
    Suite("memory/views", "tests/memory/views.py", NEWEST),
    Suite("memory/pressure/cpu", "tests/memory/pressure.py cpu", NEWEST),
    Suite(
        "memory/pressure/cuda",
        "tests/memory/pressure.py cuda",
        NEWEST,
        needs=[SIMULATOR_TARGET],
        env=SIMULATOR_ENV,
    ),
    Suite("faults", "tests/acceptance/faults.py --berth {berth}", NEWEST, alone=True),
    *from_each(
        CLIENTS[:2],
        Suite(
            "big_lstm",
            "tests/acceptance/big_lstm.py --target {target}",
            serve=f"{CPU} --memory-limit {CARD_BYTES} --host-memory-limit 0",
            resident_limit=CARD_BYTES,
        ),
    ),
    bazel_test("asan", "--config=asan -- //core/... -//core/device/cuda/...", sanitized=True),
    Suite("fuzz", "-m tests.fuzz.run", NEWEST, seconds=3600, reads_sources=True, sanitized=True),
    bazel_test("tsan", f"--config=tsan {CONCURRENT_TESTS}", sanitized=True),
]
