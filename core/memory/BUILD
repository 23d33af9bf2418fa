load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_memory"])

cc_library(
    name = "device_memory",
    hdrs = ["device_memory.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "host_memory",
    srcs = ["host_memory.cc"],
    hdrs = ["host_memory.h"],
    deps = [
        ":device_memory",
        "//core/base:host_budget",
        "//core/base:host_limits",
        "//core/base:status",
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
    deps = ["@conda//:absl"],
)

cc_library(
    name = "compaction",
    srcs = ["compaction.cc"],
    hdrs = ["compaction.h"],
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
        "//core/base:mutex",
        "//core/base:status",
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
    name = "fake_memory",
    testonly = True,
    srcs = ["fake_memory.cc"],
    hdrs = ["fake_memory.h"],
    deps = [
        ":device_memory",
        "//core/base:status",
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
    ],
    deps = [
        ":fake_memory",
        ":heap",
        ":host_memory",
        ":planner",
        ":tag",
        "//core/base:status",
        "//core/base:units",
    ],
)
