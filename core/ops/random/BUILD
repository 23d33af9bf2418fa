load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "streams",
    srcs = ["streams.cc"],
    hdrs = ["streams.h"],
    deps = [
        "//core/ops:lowering",
        "//core/ops/nn:operands",
        "//core/resources/host",
    ],
)

berth_library(
    name = "random",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "random_ops.h",
            "streams.*",
        ],
    ),
    hdrs = ["random_ops.h"],
    deps = [
        ":streams",
        "//core/ops:lowering",
        "//core/ops/math:formulas",
        "//core/ops/nn:operands",
    ],
)
