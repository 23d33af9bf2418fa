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
    visibility = ["//core/ops:__pkg__"],
    deps = [
        "//core/ops:lowering",
        "//core/ops/nn:operands",
        "//core/ops/random:streams",
    ],
)
