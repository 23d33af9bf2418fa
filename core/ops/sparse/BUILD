package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "sparse",
    srcs = [
        "entries.cc",
        "entries.h",
        "groups.h",
    ] + glob(["*_ops.cc"]),
    hdrs = ["sparse_ops.h"],
    deps = [
        "//core/ops:long_computation",
        "//core/ops:lowering",
        "//core/ops/math:formulas",
        "//core/ops/math:operands",
    ],
)
