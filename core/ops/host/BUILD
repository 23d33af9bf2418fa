package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "host_op",
    srcs = ["host_op.cc"],
    hdrs = ["host_op.h"],
    deps = [
        "//core/base:units",
        "//core/ops:lowering",
    ],
)

cc_library(
    name = "fields",
    srcs = ["fields.cc"],
    hdrs = ["fields.h"],
    deps = [
        ":host_op",
        "//core/resources/host",
    ],
)

cc_library(
    name = "tensor_bytes",
    srcs = ["tensor_bytes.cc"],
    hdrs = ["tensor_bytes.h"],
    deps = [
        ":host_op",
        "//core/tensor:tensor_proto",
    ],
)

cc_library(
    name = "example_parser",
    srcs = [
        "example_parser.cc",
        "example_schema.cc",
    ],
    hdrs = ["example_parser.h"],
    deps = [
        ":host_op",
        "//core/resources/host",
        "//proto/tensorflow:example",
    ],
)

cc_library(
    name = "media",
    srcs = ["media.cc"],
    hdrs = [
        "byte_reader.h",
        "media.h",
    ],
    deps = [
        ":host_op",
        "@conda//:zlib",
    ],
)

cc_library(
    name = "host",
    srcs = glob(["*_ops.cc"]) + [
        "bitmap_files.cc",
        "bitmap_files.h",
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
        ":example_parser",
        ":fields",
        ":media",
        ":tensor_bytes",
        "//core/resources/queues",
        "//core/resources/records",
        "//core/resources/records:event_writer",
        "//core/resources/tables",
        "//proto/tensorflow:summary",
        "@conda//:png",
        "@conda//:re2",
        "@conda//:turbojpeg",
    ],
)
