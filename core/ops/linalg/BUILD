package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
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

cc_library(
    name = "linalg",
    srcs = [
        "linalg_ops.cc",
        "per_matrix.cc",
        "per_matrix.h",
    ],
    hdrs = ["linalg_ops.h"],
    deps = [
        ":factorizations",
        "//core/ops:long_computation",
        "//core/ops:lowering",
        "//core/ops/math:operands",
    ],
)
