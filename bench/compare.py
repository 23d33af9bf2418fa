"""Step time and peak memory of a Berth server beside TensorFlow, from a stock TF 2 client.

    python compare.py --berth 'tools/berth serve --device cpu --listen 127.0.0.1:0' [WORKLOAD ...]

Peers: tf-server (TensorFlow's own gRPC server), tf-local (in process, no RPC), tf-xla (the same
with XLA auto-clustering). With --torch there are also torch, torch-compile and torch-berth: the
model's twin in PyTorch, run eagerly, compiled, and on a Berth server.

Every cell is a fresh client and a fresh server; rounds alternate so that drift hits all alike. A
result of TensorFlow or Berth that differs from the first peer's fails the run. Peak memory is the
executing process's VmHWM. TensorFlow's server listens on every interface, unauthenticated, so run
this in a private network namespace:

    unshare -rn sh -c 'ip link set lo up && python compare.py ...'
"""

import argparse
import itertools
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from typing import Any, Dict, List, Tuple

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
sys.dont_write_bytecode = True
PEERS = ["tf-server", "tf-local", "tf-xla"]
DEFAULT = [
    "empty_step",
    "transfer_64mib",
    "scalar_loop",
    "gru_unrolled",
    "lstm_loop",
    "mlp",
    "convnet",
    "transformer",
    "lstm_tf2",
    "dynamic_rnn",
    "embeddings",
]
TF_SERVER = """
import socket, tensorflow.compat.v1 as tf
tf.disable_eager_execution()
with socket.socket() as s:
    s.bind(("127.0.0.1", 0))
    address = "127.0.0.1:%d" % s.getsockname()[1]
server = tf.train.Server({"local": [address]})
print("listening on grpc://" + address, flush=True)
server.join()
"""


def peak_mib(pid: int) -> float:
    with open("/proc/%d/status" % pid) as status:
        return int(re.findall(r"VmHWM:\s+(\d+)", status.read())[0]) / 1024


def client(name: str, target: str, xla: bool, seconds: float) -> None:
    import numpy as np
    import tensorflow.compat.v1 as tf

    import models  # noqa: F401 (adds its workloads)
    import weak_spots  # noqa: F401
    from workloads import WORKLOADS

    tf.disable_v2_behavior()
    fetches, feeds = WORKLOADS[name]()
    batches = itertools.repeat(feeds) if isinstance(feeds, dict) else feeds
    config = tf.ConfigProto()
    if xla:
        config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_2
    with tf.Session(target, config=config) as session:
        session.run(tf.global_variables_initializer())

        def step() -> Tuple[float, Any]:
            batch = next(batches)
            start = time.perf_counter()
            value = session.run(fetches, batch)[0]
            return time.perf_counter() - start, value

        first = step()[0]
        value = float(np.abs(step()[1]).mean())
        times: List[float] = []
        while len(times) < 3 or sum(times) < seconds:
            times.append(step()[0])
    print(
        json.dumps(
            {
                "ms": statistics.median(times) * 1e3,
                "first_ms": first * 1e3,
                "value": value,
                "mib": peak_mib(os.getpid()),
            }
        )
    )


def measure(name: str, engine: str, args: argparse.Namespace) -> Dict[str, float]:
    command = {
        "berth": shlex.split(args.berth or ""),
        "torch-berth": shlex.split(args.berth or ""),
        "tf-server": [sys.executable, "-c", TF_SERVER],
    }.get(engine)
    server = None
    if command:
        server = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
    try:
        target = ""
        if server:
            found = (re.search(r"listening on (grpc://\S+)", line) for line in server.stdout or ())
            target = next((match.group(1) for match in found if match), None) or sys.exit(
                engine + " did not start"
            )
        env = dict(os.environ, TF_XLA_FLAGS="--tf_xla_cpu_global_jit" if engine == "tf-xla" else "")
        call = json.dumps([name, target, engine == "tf-xla", args.seconds])
        words = [sys.executable, __file__, "--client", call]
        if engine.startswith("torch"):
            twins = os.path.join(os.path.dirname(__file__), "torch_twins.py")
            words = [
                args.torch,
                twins,
                name,
                str(args.seconds),
                "--compile" if engine == "torch-compile" else target,
            ]
        done = subprocess.run(words, capture_output=True, text=True, env=env)
        if done.returncode:
            sys.exit("%s on %s failed:\n%s" % (name, engine, done.stderr[-2000:]))
        result: Dict[str, float] = json.loads(done.stdout.splitlines()[-1])
        if not result:
            sys.exit("%s has no twin in PyTorch" % name)
        return dict(result, mib=peak_mib(server.pid)) if server else result
    finally:
        if server:
            server.kill()
            server.wait()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "workloads",
        nargs="*",
        default=DEFAULT,
        help="also: models.py, weak_spots.py, and big_lstm (10 GB)",
    )
    parser.add_argument(
        "--berth", help="command that becomes the server process (it must exec, not fork)"
    )
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--torch", metavar="PYTHON", help="one that has torch and torchvision")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--seconds", type=float, default=1.5, help="timed stepping per cell and round"
    )
    parser.add_argument("--json", help="also write the medians to this file")
    parser.add_argument("--client", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.client:
        client(*json.loads(args.client))
        return

    engines = args.peers.split(",") + (["berth"] if args.berth else [])
    table = {}
    print(
        "%-15s %-10s %10s %10s %9s %8s"
        % ("workload", "engine", "step ms", "first ms", "peak MiB", "speed-up")
    )
    for name in args.workloads:
        rounds = [
            {engine: measure(name, engine, args) for engine in engines} for _ in range(args.rounds)
        ]
        table[name] = {
            e: {k: statistics.median(r[e][k] for r in rounds) for k in rounds[0][e]}
            for e in engines
        }
        base = table[name][engines[0]]
        for engine, cell in table[name].items():
            print(
                "%-15s %-10s %10.3f %10.1f %9.0f %7.2fx"
                % (
                    name,
                    engine,
                    cell["ms"],
                    cell["first_ms"],
                    cell["mib"],
                    base["ms"] / cell["ms"],
                ),
                flush=True,
            )
            if (
                "value" in cell
                and "value" in base
                and not abs(cell["value"] - base["value"]) <= 2e-3 * abs(base["value"])
            ):
                sys.exit(
                    "%s: %s computed %r, %s %r"
                    % (name, engine, cell["value"], engines[0], base["value"])
                )
    if args.json:
        with open(args.json, "w") as out:
            json.dump(table, out, indent=1)


if __name__ == "__main__":
    main()
