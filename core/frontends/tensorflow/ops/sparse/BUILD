load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "sparse",
    srcs = [
        "entries.cc",
        "entries.h",
    ] + glob(["*_ops.cc"]),
    hdrs = ["sparse_ops.h"],
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/math:formulas",
        "//core/ir/builder",
    ],
)
