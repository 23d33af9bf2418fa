load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "training",
    srcs = [
        "optimizers.cc",
        "optimizers.h",
        "training_ops.cc",
    ],
    hdrs = ["training_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/frontends/tensorflow/graph:schedule",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/ir/builder",
    ],
)
