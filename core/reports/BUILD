load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_reports"])

cc_library(
    name = "report_tables",
    srcs = ["report_tables.cc"],
    hdrs = ["report_tables.h"],
    deps = [
        "//core/memory:tag",
        "//proto/berth/v1:memory",
    ],
)

berth_library(
    name = "report",
    srcs = [
        "refusal.cc",
        "report.cc",
    ],
    hdrs = ["report.h"],
    deps = [
        ":report_tables",
        "//core/base:out_of_memory",
        "//core/base:status",
        "//core/base:units",
        "//core/memory:heap",
        "//core/memory:planner",
        "//core/memory:tag",
        "//proto/berth/v1:memory",
    ],
)

berth_test(
    name = "report_test",
    srcs = ["report_test.cc"],
    deps = [
        ":report",
        "//core/base:units",
        "//core/memory:fake_memory",
        "//proto/berth/v1:memory",
    ],
)

cc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
    deps = [
        ":report_tables",
        "//core/base:units",
        "//proto/berth/v1:memory",
    ],
)
