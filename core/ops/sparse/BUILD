load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/ops:__subpackages__"])

berth_library(
    name = "sparse",
    srcs = [
        "entries.cc",
        "entries.h",
        "groups.h",
    ] + glob(["*_ops.cc"]),
    hdrs = ["sparse_ops.h"],
    deps = [
        "//core/ops:lowering",
        "//core/ops/math:formulas",
    ],
)
