load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_device"])

cc_library(
    name = "device",
    hdrs = ["device.h"],
    deps = [
        "//core/ir:primitive",
        "//core/memory:device_memory",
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
    deps = [
        ":device",
        "//core/base:status",
    ],
)
