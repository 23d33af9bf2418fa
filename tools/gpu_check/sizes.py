"""The arguments of each model: small for checking results, and large for timing a GPU."""

SIZES = {
    "small": {
        "mlp": {"batch": 16, "inputs": 100, "units": 96},
        "gru_unrolled": {"steps": 4, "batch": 4, "units": 24},
        "lstm": {"steps": 12, "batch": 4, "width": 22, "units": 32},
        "convnet": {"batch": 4, "side": 16, "first": 8},
        "transformer": {"batch": 2, "length": 16, "width": 32, "heads": 4},
        "embeddings": {"batch": 32, "words": 200, "width": 24},
    },
    "large": {
        "mlp": {"batch": 1024, "inputs": 784, "units": 4096},
        "gru_unrolled": {"steps": 35, "batch": 32, "units": 256},
        "lstm": {"steps": 100, "batch": 64, "width": 256, "units": 1024},
        "convnet": {"batch": 128, "side": 64, "first": 64},
        "transformer": {"batch": 16, "length": 256, "width": 512, "heads": 8},
    },
}
