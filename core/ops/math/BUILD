load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/ops:__subpackages__"])

berth_library(
    name = "formulas",
    srcs = [
        "formulas.cc",
        "operands.cc",
    ],
    hdrs = [
        "formulas.h",
        "operands.h",
    ],
    deps = [
        "//core/builder",
        "//core/ops:lowering",
    ],
)

berth_library(
    name = "math",
    srcs = [
        "einsum.cc",
        "groups.h",
        "special_functions.cc",
        "special_functions.h",
    ] + glob(["*_ops.cc"]),
    hdrs = ["math_ops.h"],
    deps = [
        ":formulas",
        "//core/ops:lowering",
        "//core/ops/flow:objects",
        "//core/program/kernel_math",
    ],
)
