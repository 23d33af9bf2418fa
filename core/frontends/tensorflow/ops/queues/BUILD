load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "queues",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources/host",
        "//core/frontends/tensorflow/resources/queues",
        "//core/frontends/tensorflow/resources/records",
        "//core/ir:resource",
    ],
)
