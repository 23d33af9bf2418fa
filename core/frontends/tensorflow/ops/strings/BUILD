load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "strings",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:unicode",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/ir/builder",
        "@conda//:icu",
        "@conda//:re2",
    ],
)
