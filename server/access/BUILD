load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//server:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "tokens",
    srcs = ["tokens.cc"],
    hdrs = ["tokens.h"],
    deps = [
        "//core/base:status",
        "@conda//:openssl",
    ],
)

berth_library(
    name = "config",
    srcs = [
        "config.cc",
        "config_edit.cc",
    ],
    hdrs = [
        "config.h",
        "config_edit.h",
    ],
    copts = ["-O0"],  # toml++ runs once, and is slow to optimize.
    deps = [
        ":tokens",
        "//core/base:units",
        "//core/base:utf8",
        "@conda//:toml",
    ],
)

cc_library(
    name = "users",
    srcs = ["users.cc"],
    hdrs = ["users.h"],
    deps = [
        ":config",
        "//core/checkpoint:storage",
        "//core/runtime",
    ],
)

cc_library(
    name = "certificate",
    srcs = ["certificate.cc"],
    hdrs = ["certificate.h"],
    deps = [
        "//core/base:status",
        "@conda//:openssl",
    ],
)

cc_library(
    name = "tls_credentials",
    srcs = ["tls_credentials.cc"],
    hdrs = ["tls_credentials.h"],
    deps = [
        ":certificate",
        ":users",
        "@conda//:grpc",
    ],
)

berth_test(
    name = "config_test",
    srcs = ["config_test.cc"],
    deps = [":config"],
)
