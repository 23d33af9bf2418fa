load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_frontends"])

cc_library(
    name = "coding",
    hdrs = [
        "coding.h",
        "index.h",
    ],
    deps = [
        "//core/io",
        "//core/tensor",
        "//proto/tensorflow:bundle",
        "@conda//:crc32c",
    ],
)

berth_library(
    name = "checkpoint",
    srcs = [
        "hints.cc",
        "hints.h",
        "index.cc",
        "reader.cc",
        "slice.cc",
        "table.cc",
        "table.h",
        "tensor_data.cc",
        "tensor_data.h",
        "version_one.cc",
        "version_one.h",
        "writer.cc",
    ],
    hdrs = [
        "reader.h",
        "slice.h",
        "writer.h",
    ],
    deps = [
        ":coding",
        "//core/base:host_budget",
        "//core/base:status",
        "//core/base:units",
        "//core/io",
        "//core/tensor",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:bundle",
        "@conda//:leveldb",
        "@conda//:snappy",
    ],
)

berth_test(
    name = "checkpoint_test",
    srcs = ["checkpoint_test.cc"],
    data = glob(["testdata/model.*"]),
    deps = [
        ":checkpoint",
        ":coding",
        "//core/base:status",
        "//core/io:failing_files",
        "//core/io:scratch_storage",
    ],
)
