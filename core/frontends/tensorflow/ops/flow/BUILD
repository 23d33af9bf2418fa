load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "objects",
    srcs = [
        "elements.cc",
        "objects.cc",
        "sequence.cc",
    ],
    hdrs = [
        "elements.h",
        "objects.h",
        "sequence.h",
    ],
    deps = [
        "//core/ir:datum",
        "//core/ir/builder",
    ],
)

berth_library(
    name = "flow",
    srcs = [
        "flow_ops.cc",
        "optional_ops.cc",
        "sequence_access.cc",
        "sequence_access.h",
        "tensor_array_ops.cc",
        "tensor_list_ops.cc",
        "variable_ops.cc",
    ],
    hdrs = ["flow_ops.h"],
    deps = [
        ":objects",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources:variables",
        "//core/ir/builder",
    ],
)

berth_test(
    name = "elements_test",
    srcs = ["elements_test.cc"],
    deps = [":objects"],
)
