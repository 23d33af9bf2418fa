package(default_visibility = ["//bazel:from_frontends"])

cc_library(
    name = "tables",
    srcs = ["lookup_table.cc"],
    hdrs = ["lookup_table.h"],
    deps = [
        "//core/base:host_budget",
        "//core/base:mutex",
        "//core/frontends/tensorflow/resources:initializable",
        "//core/ir:resource",
    ],
)
