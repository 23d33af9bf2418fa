load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "summaries",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/codecs",
        "//core/frontends/tensorflow/ops/parsing",
        "//core/frontends/tensorflow/resources/records",
        "//core/io",
        "//core/ir:resource",
        "//core/ir/builder",
        "//core/tensor",
        "//proto/tensorflow:summary",
    ],
)
