load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "operands",
    srcs = ["operands.cc"],
    hdrs = ["operands.h"],
    deps = ["//core/ops:lowering"],
)

berth_library(
    name = "nn",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "nn_ops.h",
            "operands.*",
        ],
    ),
    hdrs = ["nn_ops.h"],
    deps = [
        ":operands",
        "//core/ops:lowering",
        "//core/ops/math:formulas",
        "//core/ops/random:streams",
    ],
)
