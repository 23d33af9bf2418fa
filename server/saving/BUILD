load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_server"])

berth_library(
    name = "saving",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:log",
        "//core/base:mutex",
        "//core/base:status",
        "//core/base:units",
        "//core/io",
        "//core/io:storage",
        "//core/ir:resource",
        "//server/access:tokens",
        "@conda//:crc32c",
    ],
)
