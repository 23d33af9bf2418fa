load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_server"])

cc_library(
    name = "tokens",
    srcs = ["tokens.cc"],
    hdrs = ["tokens.h"],
    deps = [
        "//core/base:status",
        "@conda//:absl",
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
        "//core/base:status",
        "//core/base:units",
        "//core/base:utf8",
        "@conda//:absl",
        "@conda//:toml",
    ],
)

cc_library(
    name = "users",
    srcs = ["users.cc"],
    hdrs = ["users.h"],
    deps = [
        ":config",
        ":tokens",
        "//core/base:mutex",
        "//core/base:status",
        "//core/io:storage",
        "//core/runtime",
    ],
)

cc_library(
    name = "certificate",
    srcs = ["certificate.cc"],
    hdrs = ["certificate.h"],
    deps = [
        "//core/base:status",
        "@conda//:absl",
        "@conda//:openssl",
    ],
)

cc_library(
    name = "tls_credentials",
    srcs = ["tls_credentials.cc"],
    hdrs = ["tls_credentials.h"],
    deps = [
        ":certificate",
        ":tokens",
        ":users",
        "@conda//:grpc",
    ],
)

berth_test(
    name = "config_test",
    srcs = ["config_test.cc"],
    deps = [
        ":config",
        ":tokens",
    ],
)
