package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "operands",
    srcs = ["operands.cc"],
    hdrs = ["operands.h"],
    deps = ["//core/ops:lowering"],
)

cc_library(
    name = "formulas",
    srcs = ["formulas.cc"],
    hdrs = ["formulas.h"],
    deps = ["//core/builder"],
)

cc_library(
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
        ":operands",
        "//core/ops:lowering",
        "//core/ops/flow:objects",
        "//core/program/kernel_math",
    ],
)
