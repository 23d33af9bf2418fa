package(default_visibility = ["//bazel:from_compiler"])

cc_library(
    name = "options",
    hdrs = ["options.h"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "dataflow",
    srcs = ["dataflow.cc"],
    hdrs = ["dataflow.h"],
    visibility = ["//core/compiler:__subpackages__"],
    deps = ["//core/ir"],
)

cc_library(
    name = "compiler",
    srcs = ["compiler.cc"],
    hdrs = ["compiler.h"],
    deps = [
        ":options",
        "//core/base:status",
        "//core/compiler/buffers",
        "//core/compiler/passes",
        "//core/ir",
        "//core/program",
    ],
)
