load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

cc_library(
    name = "streams",
    srcs = ["streams.cc"],
    hdrs = ["streams.h"],
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources/host",
        "//core/ir/builder",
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
        "//core/base:mutex",
        "//core/base:status",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/math:formulas",
        "//core/frontends/tensorflow/resources/host",
        "//core/ir:resource",
        "//core/ir/builder",
    ],
)
