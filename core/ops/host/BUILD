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
    name = "summaries",
    srcs = [
        "families.h",
        "media.cc",
        "media.h",
        "summary_ops.cc",
    ],
    visibility = ["//visibility:private"],
    deps = [
        ":host_op",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:summary",
        "@conda//:zlib",
    ],
)

cc_library(
    name = "strings",
    srcs = [
        "families.h",
        "logging_ops.cc",
        "regex_ops.cc",
        "string_join_ops.cc",
        "string_map.cc",
        "string_map.h",
        "tensor_text.cc",
        "tensor_text.h",
    ],
    visibility = ["//visibility:private"],
    deps = [
        ":host_op",
        "@conda//:re2",
    ],
)

cc_library(
    name = "host",
    srcs = [
        "families.h",
        "host_ops.cc",
    ],
    hdrs = ["host_ops.h"],
    deps = [
        ":strings",
        ":summaries",
    ],
)
