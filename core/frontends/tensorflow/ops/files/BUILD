load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "files",
    srcs = [
        "file_ops.cc",
        "remapping_ops.cc",
        "remapping_ops.h",
    ],
    hdrs = ["file_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/base:host_budget",
        "//core/base:units",
        "//core/frontends/tensorflow/checkpoint",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources/records",
        "//core/io",
        "//core/ir:resource",
    ],
)
