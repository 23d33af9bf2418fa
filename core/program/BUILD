load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core:__subpackages__"])

berth_library(
    name = "primitive",
    srcs = [
        "expression.cc",
        "primitive.cc",
    ],
    hdrs = [
        "expression.h",
        "primitive.h",
    ],
    deps = [
        "//core/tensor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "datum",
    hdrs = [
        "datum.h",
        "host_call.h",
    ],
    deps = [
        "//core/graph:signatures",
        "//core/tensor",
        "@conda//:absl",
    ],
)

berth_library(
    name = "program",
    srcs = [
        "lifetimes.cc",
        "program.cc",
    ],
    hdrs = [
        "lifetimes.h",
        "program.h",
    ],
    deps = [
        ":datum",
        ":primitive",
    ],
)
