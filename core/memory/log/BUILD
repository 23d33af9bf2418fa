load("//bazel:cc.bzl", "berth_library", "berth_test")

berth_library(
    name = "log",
    srcs = [
        "allocator_log.cc",
        "allocator_log.h",
        "explain.cc",
        "heap_map.cc",
        "heap_map.h",
        "verdict.cc",
        "verdict.h",
    ],
    hdrs = ["explain.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/base:units",
        "//core/memory:compaction",
        "//core/memory:report_tables",
        "@conda//:re2",
    ],
)

berth_test(
    name = "explain_test",
    srcs = ["explain_test.cc"],
    data = glob(["testdata/*"]),
    deps = [":log"],
)
