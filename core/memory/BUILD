load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//core/check:__subpackages__",
    "//core/checkpoint:__subpackages__",
    "//core/compile:__subpackages__",
    "//core/device:__subpackages__",
    "//core/infer:__subpackages__",
    "//core/memory:__subpackages__",
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
    "//core/runtime:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "device_memory",
    hdrs = ["device_memory.h"],
    deps = ["//core/base:status"],
)

cc_library(
    name = "host_memory",
    srcs = ["host_memory.cc"],
    hdrs = ["host_memory.h"],
    deps = [
        ":device_memory",
        "//core/base:host_budget",
        "//core/base:units",
    ],
)

cc_library(
    name = "tag",
    hdrs = ["tag.h"],
)

cc_library(
    name = "arena",
    srcs = ["arena.cc"],
    hdrs = ["arena.h"],
    visibility = ["//visibility:private"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "compaction",
    srcs = ["compaction.cc"],
    hdrs = ["compaction.h"],
    visibility = ["//core/memory/log:__pkg__"],
    deps = ["@conda//:absl"],
)

berth_library(
    name = "heap",
    srcs = [
        "heap.cc",
        "heap_ladder.cc",
        "page_table.cc",
        "page_table.h",
        "residue.cc",
        "residue.h",
        "swap_space.cc",
        "swap_space.h",
    ],
    hdrs = [
        "buffer.h",
        "heap.h",
    ],
    deps = [
        ":arena",
        ":compaction",
        ":device_memory",
        ":tag",
        "//core/base:host_budget",
        "//core/base:units",
    ],
)

berth_library(
    name = "planner",
    srcs = [
        "occupancy.cc",
        "occupancy.h",
        "planner.cc",
    ],
    hdrs = ["planner.h"],
    deps = [
        ":arena",
        ":tag",
    ],
)

cc_library(
    name = "report_tables",
    srcs = ["report_tables.cc"],
    hdrs = ["report_tables.h"],
    deps = [
        ":tag",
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
        ":heap",
        ":planner",
        ":report_tables",
    ],
)

cc_library(
    name = "fake_memory",
    testonly = True,
    srcs = ["fake_memory.cc"],
    hdrs = ["fake_memory.h"],
    deps = [
        ":device_memory",
        "@conda//:gtest",
    ],
)

berth_test(
    name = "heap_property_test",
    srcs = ["heap_property_test.cc"],
    copts = ["-O1"],
    deps = [
        ":fake_memory",
        ":heap",
    ],
)

berth_test(
    name = "memory_test",
    srcs = [
        "heap_test.cc",
        "planner_test.cc",
        "report_test.cc",
    ],
    deps = [
        ":fake_memory",
        ":heap",
        ":host_memory",
        ":planner",
        ":report",
    ],
)
