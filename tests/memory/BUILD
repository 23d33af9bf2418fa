load("//bazel:cc.bzl", "berth_test")

berth_test(
    name = "spilling_test",
    srcs = ["spilling_test.cc"],
    deps = [
        "//core/device/cuda:cuda_device",
        "//core/device/cuda/simulator",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/frontends/tensorflow/session",
        "//core/runtime",
        "//proto/tensorflow:graph",
    ],
)
