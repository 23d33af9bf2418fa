load("//bazel:cc.bzl", "berth_library", "berth_test")

berth_library(
    name = "servers",
    srcs = [
        "credentials.cc",
        "servers.cc",
    ],
    hdrs = [
        "connection.h",
        "credentials.h",
        "servers.h",
    ],
    visibility = ["//client:__subpackages__"],
    deps = [
        "//client/files:file",
        "//proto/berth/v1:service",
        "//server:address",
        "//server:keep_alive",
        "@conda//:openssl",
    ],
)

berth_library(
    name = "client",
    srcs = [
        "client.cc",
        "remote_session.cc",
        "run_calls.cc",
        "run_calls.h",
    ],
    hdrs = ["client.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":servers",
        "//core/base:status",
        "//core/tensor:named_tensor",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:api",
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
