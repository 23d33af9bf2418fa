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
        "//core/base:host_budget",
        "//core/base:status",
        "//core/base:units",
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
