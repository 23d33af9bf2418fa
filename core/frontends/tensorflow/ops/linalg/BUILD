load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "factorizations",
    srcs = [
        "matrix.cc",
        "orthogonal.cc",
        "square_root.cc",
        "triangular.cc",
        "tridiagonal.cc",
    ],
    hdrs = [
        "matrix.h",
        "orthogonal.h",
        "square_root.h",
        "triangular.h",
        "tridiagonal.h",
    ],
    deps = [
        "//core/base:stop",
        "@conda//:absl",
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
        "//core/frontends/tensorflow/ops:lowering",
        "//core/ir/builder",
    ],
)
