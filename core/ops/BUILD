load("//bazel:cc.bzl", "berth_library")

package(default_visibility = [
    "//core/check:__pkg__",
    "//core/compile:__subpackages__",
    "//core/ops:__subpackages__",
    "//core/runtime:__pkg__",
])

# What a family of ops is written against.
berth_library(
    name = "lowering",
    srcs = [
        "long_computation.cc",
        "op_context.cc",
        "op_table.cc",
    ],
    hdrs = [
        "long_computation.h",
        "op_context.h",
        "op_table.h",
    ],
    deps = [
        "//core/base:stop",
        "//core/builder",
        "//core/graph:signatures",
        "//core/resources:variable",
    ],
)

cc_library(
    name = "standard_ops",
    srcs = ["standard_ops.cc"],
    hdrs = ["standard_ops.h"],
    visibility = [
        "//client:__subpackages__",
        "//core/check:__pkg__",
        "//core/compile:__subpackages__",
        "//core/runtime:__pkg__",
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":lowering",
        "//core/ops/array",
        "//core/ops/audio",
        "//core/ops/coordination",
        "//core/ops/data",
        "//core/ops/files",
        "//core/ops/flow",
        "//core/ops/host",
        "//core/ops/image",
        "//core/ops/linalg",
        "//core/ops/math",
        "//core/ops/nn",
        "//core/ops/random",
        "//core/ops/sparse",
        "//core/ops/training",
    ],
)
