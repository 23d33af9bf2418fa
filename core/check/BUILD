load("//bazel:cc.bzl", "berth_library")

package(default_visibility = [
    "//core/compile:__pkg__",
    "//core/runtime:__pkg__",
])

berth_library(
    name = "check",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:diagnosis",
        "//core/graph",
        "//core/graph:schedule",
        "//core/resources:initializable",
        "//core/resources:resource",
        "//core/resources:variable",
    ],
)
