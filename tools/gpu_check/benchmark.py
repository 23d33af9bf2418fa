"""Times steps through the server, beside PyTorch on the same card at the same precision."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Sequence

from checks import SLACK, Checks, fallbacks_in, is_chosen
from recording import SUFFIX
from rig import Result

# How many times as fast as eager PyTorch each should be.
GOALS = {
    "resnet50": 1.2,
    "gpt": 1.2,
    "lstm_loop": 3,
    "gpt_decode": 3,
    "mobilenet_v2": 1.2,
    "big_lstm": 3,
}
PRECISIONS = ["float32", "tf32", "bfloat16"]
SECONDS_FOR_PYTORCH = 240


def time_berth(checks: Checks, model: str, precision: str) -> Result:
    with checks.rig.serve(checks.device) as server:
        path = checks.recordings / (model + SUFFIX)
        result = checks.rig.replay(model, server, path, precision, "", SLACK[precision], "time")
        for line in fallbacks_in(server.metrics()):
            print(f"{model} in {precision}: {line}")
    return result


def time_pytorch(checks: Checks, model: str, precision: str, *flags: str) -> Result:
    script = str(Path(__file__).with_name("torch_models.py"))
    size = (checks.recordings / "size").read_text()
    command = [sys.executable, script, model, size, f"cuda:{checks.gpu}", precision, *flags]
    return checks.rig.run(model, command, SECONDS_FOR_PYTORCH, ours=False)


def print_row(
    model: str, precision: str, peer: str, ours: Result, theirs: Result, goal: float
) -> None:
    cells = [f"{float(r.detail):10.2f}" if r.passed else f"{'-':>10}" for r in (ours, theirs)]
    if ours.passed and theirs.passed:
        cells.append(f"{float(theirs.detail) / float(ours.detail):9.2f}x{goal:6.1f}")
    cells += ["  " + r.detail.rpartition("\n")[2] for r in (ours, theirs) if not r.passed]
    print(f"{model:14}{precision:10}{peer:9}" + "".join(cells), flush=True)


def benchmark(checks: Checks, words: Sequence[str]) -> bool:
    """Whether all of Berth's runs worked. Compiled PyTorch, slow to start, comes last."""
    print(f"{'ms per step':24}{'peer':9}{'Berth':>10}{'PyTorch':>10}{'speed-up':>10}{'goal':>6}")
    rows = [(m, p) for p in PRECISIONS for m in GOALS if is_chosen(f"{m}/{p}", words)]
    ours = {}
    for row in rows:
        ours[row] = time_berth(checks, *row)
        print_row(*row, "eager", ours[row], time_pytorch(checks, *row), GOALS[row[0]])
    for row in rows:
        print_row(*row, "compiled", ours[row], time_pytorch(checks, *row, "--compile"), 1)
    return bool(rows) and all(result.passed for result in ours.values())
