cc_library(
    name = "coordination",
    srcs = ["coordination_ops.cc"],
    hdrs = ["coordination_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources/coordination",
        "//core/ir/builder",
    ],
)
