load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = [
    "//core/device:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

berth_library(
    name = "trial",
    srcs = [
        "device_block.cc",
        "operands.cc",
        "trial.cc",
    ],
    hdrs = [
        "device_block.h",
        "operands.h",
        "trial.h",
    ],
    deps = [
        "//core/base:status",
        "//core/device",
        "//core/ir:primitive",
        "//core/ir/reference",
        "//core/memory:device_memory",
        "//core/tensor",
    ],
)

berth_library(
    name = "conformance",
    srcs = [
        "cases.h",
        "conformance.cc",
        "fault_cases.cc",
        "indexing_cases.cc",
        "map_cases.cc",
        "matmul_cases.cc",
        "random_cases.cc",
        "reduce_cases.cc",
        "row_cases.cc",
        "window_cases.cc",
    ],
    hdrs = ["conformance.h"],
    # The cases are tables, and optimizing them takes longer than running them.
    copts = ["-O0"],
    deps = [
        ":trial",
        "//core/device",
    ],
)

berth_test(
    name = "trial_test",
    srcs = ["trial_test.cc"],
    deps = [
        ":trial",
        "//core/ir/reference",
        "//core/memory:host_memory",
    ],
)
