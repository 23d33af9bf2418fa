package(default_visibility = ["//bazel:from_frontends"])

cc_library(
    name = "variables",
    srcs = ["variables.cc"],
    hdrs = ["variables.h"],
    deps = [
        "//core/frontends/tensorflow/graph:signatures",
        "//core/ir:resource",
    ],
)

cc_library(
    name = "initializable",
    hdrs = ["initializable.h"],
    deps = ["//core/ir:resource"],
)
