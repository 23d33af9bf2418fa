load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

# What the resources that live on the host have in common.
berth_library(
    name = "host",
    srcs = [
        "batching.cc",
        "random_words.cc",
        "waiting.cc",
    ],
    hdrs = [
        "batching.h",
        "random_words.h",
        "waiting.h",
    ],
    deps = [
        "//core/base:host_budget",
        "//core/base:mutex",
        "//core/base:status",
        "//core/ir:datum",
        "//core/ir:resource",
        "//core/ir/kernel_math",
        "//core/tensor",
        "@conda//:absl",
    ],
)
