load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//core/compiler:__subpackages__"])

berth_library(
    name = "buffers",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/compiler:dataflow",
        "//core/ir",
        "//core/program",
    ],
)

berth_test(
    name = "buffers_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":buffers",
        "//core/ir/text",
        "//core/program",
    ],
)
