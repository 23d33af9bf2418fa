load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "audio",
    srcs = [
        "audio_ops.cc",
        "spectra.cc",
        "spectra.h",
    ],
    hdrs = ["audio_ops.h"],
    visibility = ["//core/ops:__pkg__"],
    deps = ["//core/ops/host:host_op"],
)
