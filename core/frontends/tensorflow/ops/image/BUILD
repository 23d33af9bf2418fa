load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "image",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["image_ops.h"],
    ),
    hdrs = ["image_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/base:stop",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/random:streams",
        "//core/ir/builder",
    ],
)
