load("//bazel:cc.bzl", "berth_library", "berth_test")
load("//bazel:cuda.bzl", "cuda_plugin")

package(default_visibility = ["//core/device/cuda:__subpackages__"])

exports_files(["plugin.lds"])

berth_library(
    name = "cuda_device",
    srcs = [
        "cuda_device.cc",
        "self_test.cc",
    ],
    hdrs = [
        "cuda_device.h",
        "self_test.h",
    ],
    copts = ["-O1"],
    visibility = [
        "//core/device/cuda:__subpackages__",
        "//tests/memory:__pkg__",
    ],
    deps = [
        "//core/device:plugin",
        "//core/device/conformance:trial",
        "//core/device/cuda/driver",
        "//core/device/cuda/jit",
        "//core/device/cuda/jit:disk_cache",
        "//core/device/cuda/primitives",
    ],
    alwayslink = True,
)

cuda_plugin(
    name = "libberth_cuda.so",
    libraries = "//core/device/cuda/driver:nvidia",
)

berth_test(
    name = "conformance_test",
    timeout = "long",
    srcs = ["conformance_test.cc"],
    deps = [
        ":cuda_device",
        ":path_cases",
        "//core/device/cuda/simulator",
    ],
)

cc_library(
    name = "path_cases",
    srcs = ["path_cases.cc"],
    hdrs = ["path_cases.h"],
    copts = ["-O0"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//core/base:units",
        "//core/device/conformance",
        "//core/device/conformance:trial",
    ],
)

berth_test(
    name = "cuda_device_test",
    srcs = [
        "cuda_device_test.cc",
        "graphs_test.cc",
        "transfers_test.cc",
    ],
    deps = [
        ":cuda_device",
        "//core/base:units",
        "//core/device/conformance:trial",
        "//core/device/cuda/driver",
        "//core/device/cuda/jit",
        "//core/device/cuda/simulator",
    ],
)
