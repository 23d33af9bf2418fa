load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "formulas",
    srcs = [
        "formulas.cc",
    ],
    hdrs = [
        "formulas.h",
    ],
    deps = ["//core/ir/builder"],
)

berth_library(
    name = "math",
    srcs = [
        "einsum.cc",
        "special_functions.cc",
        "special_functions.h",
    ] + glob(["*_ops.cc"]),
    hdrs = ["math_ops.h"],
    deps = [
        ":formulas",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/flow:objects",
        "//core/ir/builder",
        "//core/ir/kernel_math",
        "@conda//:eigen",
    ],
)
