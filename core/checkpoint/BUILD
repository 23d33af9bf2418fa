load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//core/check:__subpackages__",
    "//core/compile:__subpackages__",
    "//core/infer:__subpackages__",
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
    "//core/runtime:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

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
    ],
)

cc_library(
    name = "coding",
    hdrs = ["coding.h"],
    deps = ["@conda//:crc32c"],
)

berth_library(
    name = "checkpoint",
    srcs = [
        "index.cc",
        "index.h",
        "reader.cc",
        "slice.cc",
        "tensor_data.cc",
        "tensor_data.h",
        "writer.cc",
    ],
    hdrs = [
        "reader.h",
        "slice.h",
        "writer.h",
    ],
    deps = [
        ":coding",
        ":storage",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:bundle",
        "@conda//:leveldb",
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
    deps = [":scratch_storage"],
)

berth_test(
    name = "checkpoint_test",
    srcs = ["checkpoint_test.cc"],
    data = glob(["testdata/model.*"]),
    deps = [
        ":checkpoint",
        ":scratch_storage",
    ],
)
