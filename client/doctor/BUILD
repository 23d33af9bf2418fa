load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "doctor",
    srcs = [
        "driver.cc",
        "driver.h",
        "gpu_findings.cc",
        "host_findings.cc",
        "library_findings.cc",
        "library_findings.h",
        "trial_step.cc",
    ],
    hdrs = ["findings.h"],
    copts = ["-O0"],  # It runs once.
    visibility = ["//client/cli:__pkg__"],
    deps = [
        "//core/base:status",
        "//core/base:units",
        "//core/device",
        "//core/device:plugin",
        "//core/device/cuda/jit:disk_cache",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/frontends/tensorflow/session",
        "//core/memory:heap",
        "//core/memory:host_memory",
        "//core/runtime",
        "//proto/tensorflow:graph",
        "@conda//:cuda_headers",
    ],
)
