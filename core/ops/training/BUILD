load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "training",
    srcs = [
        "optimizers.cc",
        "optimizers.h",
        "training_ops.cc",
    ],
    hdrs = ["training_ops.h"],
    visibility = ["//core/ops:__pkg__"],
    deps = [
        "//core/graph:schedule",
        "//core/ops:lowering",
        "//core/ops/nn:operands",
    ],
)
