load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

# Not joined: each of these takes long enough alone.
cc_library(
    name = "factorizations",
    srcs = [
        "direct.cc",
        "schur.cc",
        "spectral.cc",
    ],
    hdrs = ["factorizations.h"],
    deps = [
        "@conda//:absl",
        "@conda//:eigen",
    ],
)

berth_library(
    name = "linalg",
    srcs = [
        "linalg_ops.cc",
        "per_matrix.cc",
        "per_matrix.h",
    ],
    hdrs = ["linalg_ops.h"],
    deps = [
        ":factorizations",
        "//core/base:host_budget",
        "//core/base:host_limits",
        "//core/base:side_by_side",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/ir/builder",
    ],
)
