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
        "//core/base:lru_cache",
        "//server:grpc_settings",
        "//server:local_peer",
        "//server:log",
        "//server:relay_headers",
        "//server:tf_options",
    ],
)
