package(default_visibility = [
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
])

cc_library(
    name = "records",
    srcs = [
        "byte_stream.cc",
        "reader.cc",
        "record_file.cc",
    ],
    hdrs = [
        "byte_stream.h",
        "reader.h",
        "record_file.h",
    ],
    deps = [
        "//core/checkpoint:coding",
        "//core/checkpoint:storage",
        "//core/resources/queues",
        "@conda//:zlib",
    ],
)

cc_library(
    name = "event_writer",
    srcs = ["event_writer.cc"],
    hdrs = ["event_writer.h"],
    deps = [
        "//core/checkpoint:coding",
        "//core/checkpoint:storage",
        "//core/resources/host",
        "//proto/tensorflow:summary",
    ],
)
