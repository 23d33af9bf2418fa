package(default_visibility = ["//core:__subpackages__"])

cc_library(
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

cc_library(
    name = "program",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    deps = [
        ":datum",
        ":primitive",
    ],
)

cc_library(
    name = "lifetimes",
    srcs = ["lifetimes.cc"],
    hdrs = ["lifetimes.h"],
    deps = [":program"],
)
