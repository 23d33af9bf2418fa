load("//bazel:cc.bzl", "berth_test")

cc_library(
    name = "client",
    srcs = [
        "client.cc",
        "connection.h",
        "remote_session.cc",
    ],
    hdrs = ["client.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//core/base:status",
        "//core/tensor:named_tensor",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:api",
        "//proto/berth/v1:service",
        "//server:address",
        "//server:tensor_chunks",
    ],
)

berth_test(
    name = "client_test",
    srcs = ["client_test.cc"],
    deps = [
        ":client",
        "//client/files:graph_file",
        "//core/device/cpu",
        "//server",
    ],
)
