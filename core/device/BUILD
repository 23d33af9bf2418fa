load("//bazel:cc.bzl", "berth_library")

package(default_visibility = [
    "//client:__subpackages__",
    "//core/device:__subpackages__",
    "//core/runtime:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "device",
    hdrs = ["device.h"],
    deps = [
        "//core/memory:device_memory",
        "//core/program:primitive",
        "@conda//:absl",
    ],
)

berth_library(
    name = "plugin",
    srcs = [
        "cuda_libraries.cc",
        "needed_libraries.cc",
        "needed_libraries.h",
        "plugin.cc",
        "plugin_file.cc",
    ],
    hdrs = [
        "cuda_libraries.h",
        "plugin.h",
        "plugin_file.h",
    ],
    deps = [
        ":device",
        "//core/base:status",
    ],
)

cc_library(
    name = "widened",
    srcs = ["widened.cc"],
    hdrs = ["widened.h"],
    deps = [":device"],
)
