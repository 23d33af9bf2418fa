load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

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
    deps = [
        "//core/base:host_budget",
        "//core/base:mutex",
        "//core/frontends/tensorflow/resources/host",
        "//core/ir:datum",
        "//core/ir:resource",
    ],
)
