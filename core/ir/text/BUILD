load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_ir"])

berth_library(
    name = "text",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:status",
        "//core/ir",
        "//core/ir:primitive",
        "//core/tensor",
        "@conda//:re2",
    ],
)

berth_test(
    name = "text_test",
    srcs = glob(["*_test.cc"]),
    deps = [":text"],
)
