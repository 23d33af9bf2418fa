load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_io"])

berth_library(
    name = "storage",
    srcs = [
        "file.cc",
        "storage.cc",
    ],
    hdrs = [
        "file.h",
        "storage.h",
    ],
    deps = [
        ":io",
        "//core/base:host_budget",
        "//core/base:status",
        "@conda//:absl",
    ],
)

cc_library(
    name = "scratch_storage",
    testonly = True,
    hdrs = ["scratch_storage.h"],
    deps = [
        ":storage",
        "@conda//:gtest",
    ],
)

berth_test(
    name = "storage_test",
    srcs = ["storage_test.cc"],
    deps = [
        ":scratch_storage",
        ":storage",
    ],
)

cc_library(
    name = "io",
    srcs = ["file_system.cc"],
    hdrs = [
        "file_context.h",
        "file_system.h",
    ],
    deps = [
        "//core/base:cancellation",
        "//core/base:host_budget",
        "//core/base:status",
        "//core/base:units",
        "@conda//:absl",
    ],
)

cc_library(
    name = "failing_files",
    testonly = True,
    hdrs = ["failing_files.h"],
    deps = [
        ":io",
        "//core/base:status",
    ],
)
