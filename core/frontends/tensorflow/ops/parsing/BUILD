load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "parsing",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:host_budget",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/codecs",
        "//core/frontends/tensorflow/ops/strings",
        "//core/frontends/tensorflow/resources/host",
        "//core/tensor",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:example",
        "@conda//:protobuf",
        "@conda//:zlib",
    ],
)
