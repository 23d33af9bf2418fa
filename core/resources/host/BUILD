load("//bazel:cc.bzl", "berth_library")

package(default_visibility = [
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
])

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
        "//core/base:units",
        "//core/program/kernel_math",
        "//core/resources:resource",
        "@conda//:absl",
    ],
)

cc_library(
    name = "fake_step",
    testonly = True,
    hdrs = ["fake_step.h"],
    deps = ["//core/program:datum"],
)
