cc_library(
    name = "files",
    srcs = ["file_ops.cc"],
    hdrs = ["file_ops.h"],
    visibility = ["//core/ops:__pkg__"],
    deps = [
        "//core/checkpoint",
        "//core/ops:lowering",
    ],
)
