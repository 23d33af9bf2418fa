load("//bazel:cc.bzl", "berth_library", "berth_test")

berth_library(
    name = "cpu",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "cpu_device.h",
            "*_test.cc",
        ],
    ),
    hdrs = ["cpu_device.h"],
    visibility = ["//bazel:from_device"],
    deps = [
        "//core/base:host_limits",
        "//core/base:status",
        "//core/base:subnormals",
        "//core/base:thread_pool",
        "//core/device",
        "//core/device:widened",
        "//core/device/cpu/simd",
        "//core/ir:primitive",
        "//core/ir/reference",
        "//core/memory:host_memory",
        "@conda//:highway",
        "@conda//:onednn",
    ],
)

berth_test(
    name = "cpu_device_test",
    srcs = ["cpu_device_test.cc"],
    deps = [
        ":cpu",
        "//core/device/conformance",
        "//core/device/conformance:trial",
        "@conda//:highway",
    ],
)
