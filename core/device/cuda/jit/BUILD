load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//core/device/cuda:__subpackages__"])

cc_library(
    name = "disk_cache",
    srcs = ["disk_cache.cc"],
    hdrs = ["disk_cache.h"],
    visibility = [
        "//client/doctor:__pkg__",
        "//core/device/cuda:__subpackages__",
    ],
    deps = ["@conda//:absl"],
)

berth_library(
    name = "jit",
    srcs = [
        "compiler.cc",
        "module_cache.cc",
        "source.cc",
    ],
    hdrs = [
        "compiler.h",
        "module_cache.h",
        "source.h",
    ],
    deps = [
        ":disk_cache",
        "//core/base:host_limits",
        "//core/base:mutex",
        "//core/base:status",
        "//core/device/cuda/driver",
        "//core/device/cuda/driver:device_code",
        "//core/device/cuda/kernels:parameters",
        "//core/device/cuda/kernels:text",
        "//core/ir:primitive",
        "@conda//:nvrtc",
    ],
)

berth_test(
    name = "disk_cache_test",
    srcs = ["disk_cache_test.cc"],
    deps = [":disk_cache"],
)
