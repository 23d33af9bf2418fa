load("//bazel:cc.bzl", "berth_library")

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
    visibility = [
        "//client:__subpackages__",
        "//tests/client:__pkg__",
    ],
    deps = [
        "//client/files:file",
        "//core/base:status",
        "//core/base:unicode",
        "//core/rpc:address",
        "//core/rpc:grpc_settings",
        "//proto/berth/v1:service",
        "@conda//:grpc",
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
        "//core/base:mutex",
        "//core/base:status",
        "//core/rpc:tensor_chunks",
        "//core/tensor:named_tensor",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:api",
    ],
)
