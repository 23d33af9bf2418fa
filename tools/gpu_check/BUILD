load("//bazel:cc.bzl", "berth_test")

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    hdrs = ["replay.h"],
    deps = [
        "//core/runtime",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:master",
    ],
)

cc_binary(
    name = "checker",
    srcs = ["checker.cc"],
    deps = [
        ":replay",
        "//core/device:plugin",
        "//core/device/cpu",
        "//core/device/cuda:path_cases",
    ],
)

MODELS = [
    "convnet",
    "gru_unrolled",
    "lstm",
    "mlp",
    "transformer",
]

[
    genrule(
        name = model,
        srcs = ["recordings/small/%s.steps.gz" % model],
        outs = [model + ".steps"],
        cmd = "gunzip <$< >$@",
    )
    for model in MODELS
]

berth_test(
    name = "step_cost_test",
    srcs = ["step_cost_test.cc"],
    data = MODELS,
    deps = [
        ":replay",
        "//core/device/cuda:cuda_device",
        "//core/device/cuda/simulator",
    ],
)
