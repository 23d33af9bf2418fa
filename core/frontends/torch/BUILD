load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "torch",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:cancellation",
        "//core/base:diagnosis",
        "//core/base:host_budget",
        "//core/base:mutex",
        "//core/base:status",
        "//core/base:subnormals",
        "//core/compiler",
        "//core/frontends/torch/ops",
        "//core/ir",
        "//core/ir:resource",
        "//core/ir/builder",
        "//core/reports:report",
        "//core/runtime",
        "//proto/berth/v1:tensors",
    ],
)
