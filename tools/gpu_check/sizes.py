"""The arguments of each model of bench/: its own for a card, and small ones for the simulator."""

from __future__ import annotations

SMALL: dict[str, dict[str, int]] = {
    "resnet50": {"batch": 4, "side": 64, "first": 4},
    "gpt": {"words": 96, "width": 48, "length": 32, "batch": 2},
    "lstm_loop": {"batch": 4, "width": 48, "units": 16},
    "mobilenet_v2": {"batch": 4, "side": 64, "divisor": 8},
    "gpt_decode": {"words": 64, "width": 16, "tokens": 6},
    "resnet50_infer": {"side": 32, "first": 4},
    "embeddings": {"batch": 32, "fields": 20, "rows": 200, "width": 24},
    "gru_unrolled": {"steps": 4, "batch": 4, "units": 24},
    "mlp": {"batch": 16, "inputs": 100, "units": 96},
    "convnet": {"batch": 4, "side": 16, "first": 8},
    "transformer": {"batch": 2, "length": 16, "width": 32, "heads": 4},
    "deep_mlp": {"batch": 4, "width": 128, "layers": 12},
    "big_lstm": {"width": 110, "units": 35},
}
FULL: dict[str, dict[str, int]] = {name: {} for name in SMALL}
SIZES = {"small": SMALL, "full": FULL}

# Device memory under which big_lstm must train without eviction, and deep_mlp cannot.
BIG_LSTM_LIMIT = {"small": 1 << 20, "full": 5484118016}
DEEP_MLP_LIMIT = {"small": 1 << 20, "full": 48 << 20}
