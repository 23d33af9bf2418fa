load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_ir"])

berth_library(
    name = "builder",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:status",
        "//core/ir",
        "//core/ir:datum",
        "//core/ir:interpreter",
        "//core/ir:resource",
        "//core/tensor",
    ],
)

berth_test(
    name = "builder_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":builder",
        "//core/ir",
        "//core/ir/text",
    ],
)
