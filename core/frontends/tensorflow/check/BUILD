load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "check",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:diagnosis",
        "//core/base:mutex",
        "//core/frontends/tensorflow/graph",
        "//core/frontends/tensorflow/graph:schedule",
        "//core/frontends/tensorflow/graph:signatures",
        "//core/frontends/tensorflow/resources:initializable",
        "//core/ir:resource",
    ],
)
