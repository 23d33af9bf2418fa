load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "records",
    srcs = [
        "byte_stream.cc",
        "event_writer.cc",
        "reader.cc",
        "record_file.cc",
        "record_writer.cc",
    ],
    hdrs = [
        "byte_stream.h",
        "event_writer.h",
        "reader.h",
        "record_file.h",
        "record_writer.h",
    ],
    deps = [
        "//core/base:host_budget",
        "//core/base:status",
        "//core/base:units",
        "//core/frontends/tensorflow/checkpoint:coding",
        "//core/frontends/tensorflow/resources/host",
        "//core/frontends/tensorflow/resources/queues",
        "//core/io",
        "//core/ir:datum",
        "//core/ir:resource",
        "//proto/tensorflow:summary",
        "@conda//:snappy",
        "@conda//:zlib",
    ],
)
