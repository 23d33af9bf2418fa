load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "data",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["data_ops.h"],
    ),
    hdrs = ["data_ops.h"],
    visibility = ["//core/ops:__pkg__"],
    deps = [
        "//core/ops/flow:objects",
        "//core/ops/host:host_op",
        "//core/resources/datasets",
        "//core/resources/tables",
    ],
)
