package(default_visibility = [
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
])

cc_library(
    name = "random_words",
    srcs = ["random_words.cc"],
    hdrs = ["random_words.h"],
    deps = [
        "//core/program/kernel_math",
        "@conda//:absl",
    ],
)

# What the resources that live on the host have in common.
cc_library(
    name = "host",
    srcs = [
        "batching.cc",
        "host_budget.cc",
        "waiting.cc",
    ],
    hdrs = [
        "batching.h",
        "host_budget.h",
        "waiting.h",
    ],
    deps = [
        ":random_words",
        "//core/base:units",
        "//core/resources:resource",
    ],
)

cc_library(
    name = "fake_step",
    testonly = True,
    hdrs = ["fake_step.h"],
    deps = ["//core/program:datum"],
)
