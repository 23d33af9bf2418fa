load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_runtime"])

berth_library(
    name = "runtime",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "failing_device.h",
            "module_runner.h",
        ],
    ),
    deps = [
        "//core/base:cancellation",
        "//core/base:diagnosis",
        "//core/base:host_blocks",
        "//core/base:host_budget",
        "//core/base:host_limits",
        "//core/base:lru_cache",
        "//core/base:mutex",
        "//core/base:out_of_memory",
        "//core/base:side_by_side",
        "//core/base:status",
        "//core/base:units",
        "//core/base:utf8",
        "//core/compiler:options",
        "//core/device",
        "//core/io",
        "//core/io:storage",
        "//core/ir:datum",
        "//core/ir:resource",
        "//core/ir/reference",
        "//core/memory:heap",
        "//core/memory:planner",
        "//core/memory:tag",
        "//core/program",
        "//core/reports:report",
        "//core/tensor",
    ],
)

cc_library(
    name = "failing_device",
    testonly = True,
    hdrs = ["failing_device.h"],
    deps = ["//core/device/cpu"],
)

berth_test(
    name = "runtime_test",
    srcs = glob(["*_test.cc"]) + ["module_runner.h"],
    deps = [
        ":runtime",
        "//core/compiler",
        "//core/device/cpu",
        "//core/ir:fake_step",
        "//core/ir:interpreter",
        "//core/ir/builder",
        "//core/ir/text",
    ],
)
