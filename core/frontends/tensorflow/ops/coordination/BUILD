load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "coordination",
    srcs = [
        "collective_ops.cc",
        "coordination_ops.cc",
        "session_ops.cc",
    ],
    hdrs = ["coordination_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/base:host_budget",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources/coordination",
        "//core/ir:resource",
        "//core/ir/builder",
    ],
)
