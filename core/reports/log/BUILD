load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_reports"])

berth_library(
    name = "log",
    srcs = [
        "allocator_log.cc",
        "allocator_log.h",
        "explain.cc",
        "heap_map.cc",
        "heap_map.h",
        "log_text.cc",
        "log_text.h",
        "other_logs.cc",
        "other_logs.h",
        "verdict.cc",
        "verdict.h",
    ],
    hdrs = ["explain.h"],
    deps = [
        "//core/base:status",
        "//core/base:units",
        "//core/memory:compaction",
        "//core/memory:tag",
        "//core/reports:report_tables",
        "//proto/berth/v1:memory",
        "@conda//:re2",
    ],
)

berth_test(
    name = "explain_test",
    srcs = ["explain_test.cc"],
    data = glob(["testdata/*"]),
    deps = [
        ":log",
        "//core/base:units",
    ],
)
