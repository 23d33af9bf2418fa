load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "audio",
    srcs = [
        "audio_ops.cc",
        "spectra.cc",
        "spectra.h",
    ],
    hdrs = ["audio_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/base:status",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/codecs",
        "//core/ir:datum",
        "//core/ir/builder",
        "@conda//:eigen",
    ],
)
