load("//bazel:cc.bzl", "berth_library")

package(default_visibility = [
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
])

berth_library(
    name = "records",
    srcs = [
        "byte_stream.cc",
        "event_writer.cc",
        "reader.cc",
        "record_file.cc",
    ],
    hdrs = [
        "byte_stream.h",
        "event_writer.h",
        "reader.h",
        "record_file.h",
    ],
    deps = [
        "//core/checkpoint:coding",
        "//core/checkpoint:storage",
        "//core/resources/host",
        "//core/resources/queues",
        "//proto/tensorflow:summary",
        "@conda//:zlib",
    ],
)
