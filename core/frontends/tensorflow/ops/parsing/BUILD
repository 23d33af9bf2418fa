load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "parsing",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/codecs",
        "//core/frontends/tensorflow/resources/host",
        "//core/tensor",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:example",
    ],
)
