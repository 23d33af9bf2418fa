load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_server"])

berth_library(
    name = "link",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core/base:host_budget",
        "//core/base:lru_cache",
        "//core/base:mutex",
        "//core/base:status",
        "//core/base:units",
        "//core/io",
        "//core/io:storage",
        "//core/ir:resource",
        "//core/rpc:grpc_settings",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:link",
    ],
)
