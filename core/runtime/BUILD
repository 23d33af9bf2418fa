load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//core/runtime/testing:__pkg__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

berth_library(
    name = "runtime",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "account.h",
            "device_turn.h",
            "engine.h",
            "session.h",
            "step.h",
        ],
    ),
    hdrs = [
        "account.h",
        "device_turn.h",
        "engine.h",
        "session.h",
        "step.h",
    ],
    implementation_deps = ["//core/base:host_blocks"],
    deps = [
        "//core/base:cancellation",
        "//core/base:diagnosis",
        "//core/base:host_budget",
        "//core/base:lru_cache",
        "//core/base:subnormals",
        "//core/base:units",
        "//core/base:utf8",
        "//core/check",
        "//core/checkpoint:storage",
        "//core/compile",
        "//core/device",
        "//core/graph",
        "//core/graph:signatures",
        "//core/memory:heap",
        "//core/memory:planner",
        "//core/memory:report",
        "//core/ops:standard_ops",
        "//core/program",
        "//core/program/reference",
        "//core/resources:variable",
    ],
)

berth_test(
    name = "runtime_test",
    srcs = [
        "control_flow_test.cc",
        "memory_test.cc",
        "optimization_test.cc",
        "sharing_test.cc",
        "state_test.cc",
    ],
    deps = [
        "//core/memory:heap",
        "//core/memory:report",
        "//core/runtime/testing:failing_device",
        "//core/runtime/testing:test_session",
        "//proto/berth/v1:memory",
    ],
)
