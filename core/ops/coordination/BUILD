cc_library(
    name = "coordination",
    srcs = ["coordination_ops.cc"],
    hdrs = ["coordination_ops.h"],
    visibility = ["//core/ops:__pkg__"],
    deps = [
        "//core/ops/host:host_op",
        "//core/resources/coordination",
    ],
)
