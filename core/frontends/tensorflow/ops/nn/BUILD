load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "nn",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "nn_ops.h",
        ],
    ),
    hdrs = ["nn_ops.h"],
    deps = [
        "//core/base:status",
        "//core/base:stop",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/math:formulas",
        "//core/frontends/tensorflow/ops/random:streams",
        "//core/ir/builder",
        "//core/tensor",
    ],
)
