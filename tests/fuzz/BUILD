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
        "//core/checkpoint",
        "//core/device/cpu",
        "//core/memory/log",
        "//core/ops:standard_ops",
        "//core/runtime",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:graph",
    ],
)
