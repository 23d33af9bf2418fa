load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "relay",
    srcs = [
        "forwarded_call.cc",
        "forwarded_call.h",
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
        "//core/rpc:address",
        "//core/rpc:grpc_settings",
        "//core/rpc:local_peer",
        "//core/rpc:tf_options",
        "@conda//:grpc",
    ],
)
