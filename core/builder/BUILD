load("//bazel:cc.bzl", "berth_library")

package(default_visibility = [
    "//core/check:__pkg__",
    "//core/compile:__subpackages__",
    "//core/ops:__subpackages__",
    "//core/runtime:__pkg__",
])

berth_library(
    name = "builder",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:status",
        "//core/program",
        "//core/program/reference",
        "//core/resources:resource",
        "//core/resources:variable",
    ],
)
