load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "relay",
    srcs = [
        "file_server.cc",
        "file_server.h",
        "forwarded_call.cc",
        "forwarded_call.h",
        "offers.cc",
        "offers.h",
        "relay.cc",
        "router.cc",
        "router.h",
    ],
    hdrs = ["relay.h"],
    visibility = ["//client:__subpackages__"],
    deps = [
        "//client:servers",
        "//core/base:log",
        "//core/base:lru_cache",
        "//core/base:mutex",
        "//core/base:status",
        "//core/io",
        "//core/io:storage",
        "//core/rpc:address",
        "//core/rpc:grpc_settings",
        "//core/rpc:local_peer",
        "//core/rpc:tf_options",
        "//proto/berth/v1:link",
        "@conda//:grpc",
    ],
)
