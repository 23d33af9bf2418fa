cc_library(
    name = "files",
    srcs = ["file_ops.cc"],
    hdrs = ["file_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        "//core/base:units",
        "//core/frontends/tensorflow/checkpoint",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/io",
    ],
)
