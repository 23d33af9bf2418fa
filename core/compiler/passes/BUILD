load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//core/compiler:__subpackages__"])

berth_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:host_limits",
        "//core/base:side_by_side",
        "//core/compiler:dataflow",
        "//core/ir",
        "//core/ir:primitive",
        "//core/program",
    ],
)

berth_test(
    name = "passes_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":passes",
        "//core/ir",
        "//core/ir/text",
    ],
)
