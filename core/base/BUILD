load("//bazel:cc.bzl", "berth_test")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "status",
    hdrs = ["status.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "utf8",
    srcs = ["utf8.cc"],
    hdrs = ["utf8.h"],
    deps = [
        "@conda//:absl",
        "@conda//:protobuf",
    ],
)

cc_library(
    name = "units",
    srcs = ["units.cc"],
    hdrs = ["units.h"],
    deps = [
        ":status",
        "@conda//:absl",
    ],
)

cc_library(
    name = "cancellation",
    hdrs = ["cancellation.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "stop",
    hdrs = ["stop.h"],
)

cc_library(
    name = "diagnosis",
    srcs = ["diagnosis.cc"],
    hdrs = ["diagnosis.h"],
    deps = [
        ":utf8",
        "//proto/berth/v1:diagnosis",
        "@conda//:absl",
    ],
)

cc_library(
    name = "host_limits",
    srcs = ["host_limits.cc"],
    hdrs = ["host_limits.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "host_budget",
    srcs = ["host_budget.cc"],
    hdrs = ["host_budget.h"],
    deps = [
        ":host_limits",
        ":status",
        ":units",
        "@conda//:absl",
    ],
)

cc_library(
    name = "subnormals",
    hdrs = ["subnormals.h"],
)

cc_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "side_by_side",
    srcs = ["side_by_side.cc"],
    hdrs = ["side_by_side.h"],
    deps = [
        ":host_budget",
        "@conda//:absl",
    ],
)

cc_library(
    name = "lru_cache",
    hdrs = ["lru_cache.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "host_blocks",
    srcs = ["host_blocks.cc"],
    hdrs = ["host_blocks.h"],
    deps = [
        ":host_limits",
        ":mutex",
    ],
)

berth_test(
    name = "base_test",
    srcs = [
        "host_blocks_test.cc",
        "host_budget_test.cc",
        "thread_pool_test.cc",
        "units_test.cc",
    ],
    deps = [
        ":host_blocks",
        ":host_budget",
        ":thread_pool",
        ":units",
    ],
)

cc_library(
    name = "log",
    srcs = ["log.cc"],
    hdrs = ["log.h"],
    deps = [
        ":mutex",
        ":utf8",
        "@conda//:absl",
    ],
)

cc_library(
    name = "version",
    hdrs = ["version.h"],
)

cc_library(
    name = "mutex",
    hdrs = ["mutex.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "out_of_memory",
    hdrs = ["out_of_memory.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "unicode",
    srcs = ["unicode.cc"],
    hdrs = ["unicode.h"],
    deps = ["@conda//:icu"],
)
