load("//bazel:cc.bzl", "berth_binary")

berth_binary(
    name = "checker",
    srcs = [
        "checker.cc",
        "replay.cc",
        "replay.h",
    ],
    copts = ["-O1"],
    deps = [
        "//core/base:status",
        "//core/device:plugin",
        "//core/device/cuda:path_cases",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:master_service",
        "@conda//:grpc",
        "@conda//:zlib",
    ],
)
