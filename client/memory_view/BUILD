load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "memory_view",
    srcs = [
        "report_output.cc",
        "report_text.cc",
        "table.cc",
    ],
    hdrs = [
        "report_output.h",
        "report_text.h",
        "table.h",
    ],
    visibility = ["//client:__subpackages__"],
    deps = [
        "//client/cli:command",
        "//client/cli:output",
        "//client/files:file",
        "//core/base:status",
        "//core/base:units",
        "//core/reports:layout",
        "//core/reports:report_tables",
        "//core/reports/page",
        "//proto/berth/v1:memory",
    ],
)
