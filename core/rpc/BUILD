load("//bazel:cc.bzl", "berth_test")

package(default_visibility = ["//bazel:from_rpc"])

cc_library(
    name = "address",
    srcs = ["address.cc"],
    hdrs = ["address.h"],
    deps = [
        "//core/base:status",
        "@conda//:absl",
    ],
)

cc_library(
    name = "local_peer",
    srcs = ["local_peer.cc"],
    hdrs = ["local_peer.h"],
    deps = [
        "//core/base:status",
        "@conda//:absl",
    ],
)

cc_library(
    name = "tensor_chunks",
    srcs = ["tensor_chunks.cc"],
    hdrs = ["tensor_chunks.h"],
    deps = [
        "//core/base:status",
        "//core/tensor:named_tensor",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:api",
    ],
)

cc_library(
    name = "grpc_settings",
    hdrs = ["grpc_settings.h"],
    deps = ["@conda//:grpc"],
)

cc_library(
    name = "tf_options",
    srcs = ["tf_options.cc"],
    hdrs = ["tf_options.h"],
    deps = [
        "//core/base:status",
        "//core/runtime",
        "//proto/tensorflow:master",
    ],
)

berth_test(
    name = "tensor_chunks_test",
    srcs = ["tensor_chunks_test.cc"],
    deps = [":tensor_chunks"],
)

cc_library(
    name = "text_format",
    srcs = ["text_format.cc"],
    hdrs = ["text_format.h"],
    deps = [
        "@conda//:absl",
        "@conda//:protobuf",
    ],
)
