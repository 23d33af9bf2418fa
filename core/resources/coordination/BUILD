load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "coordination",
    srcs = [
        "accumulator.cc",
        "step_mutex.cc",
    ],
    hdrs = [
        "accumulator.h",
        "step_mutex.h",
    ],
    visibility = ["//core/ops:__subpackages__"],
    deps = ["//core/resources/host"],
)
