load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//visibility:public"])

exports_files(["half.h"])

berth_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "host_tensor.cc",
        "layout.cc",
        "shape.cc",
    ],
    hdrs = [
        "dispatch.h",
        "dtype.h",
        "half.h",
        "host_tensor.h",
        "layout.h",
        "shape.h",
    ],
    implementation_deps = ["//core/base:host_blocks"],
    deps = [
        "//core/base:host_budget",
        "//core/base:host_limits",
        "//core/base:out_of_memory",
        "//core/base:status",
        "@conda//:absl",
    ],
)

cc_library(
    name = "tensor_proto",
    srcs = ["tensor_proto.cc"],
    hdrs = ["tensor_proto.h"],
    deps = [
        ":tensor",
        "//core/base:out_of_memory",
        "//core/base:status",
        "//proto/tensorflow:tensor",
    ],
)

cc_library(
    name = "named_tensor",
    hdrs = ["named_tensor.h"],
    deps = [":tensor"],
)

berth_test(
    name = "tensor_test",
    srcs = [
        "layout_test.cc",
        "tensor_proto_test.cc",
    ],
    deps = [
        ":tensor",
        ":tensor_proto",
    ],
)
