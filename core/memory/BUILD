package(default_visibility = [
    "//client:__subpackages__",
    "//core/check:__subpackages__",
    "//core/checkpoint:__subpackages__",
    "//core/compile:__subpackages__",
    "//core/device:__subpackages__",
    "//core/infer:__subpackages__",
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
        "//core/base:units",
    ],
)

cc_library(
    name = "tag",
    hdrs = ["tag.h"],
)

cc_library(
    name = "heap",
    hdrs = [
        "buffer.h",
        "heap.h",
    ],
    deps = [
        ":device_memory",
        ":tag",
    ],
)

cc_library(
    name = "planner",
    hdrs = ["planner.h"],
    deps = [":tag"],
)

cc_library(
    name = "report",
    hdrs = ["report.h"],
    deps = [
        ":heap",
        ":planner",
    ],
)
