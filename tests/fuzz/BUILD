load("//bazel:cc.bzl", "berth_binary")

berth_binary(
    name = "fuzz",
    testonly = True,
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = ["-O0"],
    deps = [
        "//client/files:arrays",
        "//client/files:file",
        "//core/base:status",
        "//core/base:unicode",
        "//core/device/cpu",
        "//core/frontends/tensorflow/checkpoint",
        "//core/frontends/tensorflow/checkpoint:coding",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/frontends/tensorflow/session",
        "//core/frontends/torch",
        "//core/io:storage",
        "//core/reports/log",
        "//core/runtime",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:tensors",
        "//proto/tensorflow:graph",
        "@conda//:re2",
    ],
)
