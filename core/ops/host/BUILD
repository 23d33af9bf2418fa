load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/ops:__subpackages__"])

berth_library(
    name = "host_op",
    srcs = [
        "example_parser.cc",
        "example_schema.cc",
        "fields.cc",
        "host_op.cc",
        "media.cc",
        "tensor_bytes.cc",
    ],
    hdrs = [
        "byte_reader.h",
        "example_parser.h",
        "fields.h",
        "host_op.h",
        "media.h",
        "tensor_bytes.h",
    ],
    deps = [
        "//core/base:units",
        "//core/ops:lowering",
        "//core/resources/host",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:example",
        "@conda//:png",
    ],
)

berth_library(
    name = "host",
    srcs = glob(["*_ops.cc"]) + [
        "bitmap_files.cc",
        "bitmap_files.h",
        "dense_table.cc",
        "dense_table.h",
        "families.h",
        "image_files.cc",
        "image_files.h",
        "jpeg_files.cc",
        "jpeg_files.h",
        "row_splits.h",
        "string_hashes.cc",
        "string_hashes.h",
        "string_map.cc",
        "string_map.h",
        "summaries.cc",
        "summaries.h",
        "tensor_text.cc",
        "tensor_text.h",
    ],
    hdrs = ["host_ops.h"],
    deps = [
        ":host_op",
        "//core/resources/queues",
        "//core/resources/records",
        "//core/resources/tables",
        "//proto/tensorflow:summary",
        "@conda//:png",
        "@conda//:re2",
        "@conda//:turbojpeg",
    ],
)
