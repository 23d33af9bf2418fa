load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "session",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "*_test.cc",
            "test_session.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["test_session.h"],
    ),
    deps = [
        "//core/base:cancellation",
        "//core/base:lru_cache",
        "//core/base:mutex",
        "//core/base:subnormals",
        "//core/base:units",
        "//core/compiler",
        "//core/compiler:options",
        "//core/frontends/tensorflow/check",
        "//core/frontends/tensorflow/graph",
        "//core/frontends/tensorflow/graph:signatures",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/data:object_keeper",
        "//core/frontends/tensorflow/resources:variables",
        "//core/frontends/tensorflow/specializer",
        "//core/io",
        "//core/ir:resource",
        "//core/runtime",
        "//core/tensor",
    ],
)

cc_library(
    name = "test_session",
    testonly = True,
    srcs = ["test_session.cc"],
    hdrs = ["test_session.h"],
    copts = ["-O0"],
    deps = [
        ":session",
        "//core/device/cpu",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/runtime",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:graph",
        "@conda//:gtest",
    ],
)

berth_test(
    name = "session_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":test_session",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/memory:heap",
        "//core/reports:report",
        "//core/runtime",
        "//core/runtime:failing_device",
        "//proto/berth/v1:memory",
    ],
)
