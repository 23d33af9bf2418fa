package(default_visibility = ["//visibility:public"])

exports_files(["half.h"])

cc_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "host_tensor.cc",
        "layout.cc",
        "shape.cc",
    ],
    hdrs = [
        "dispatch.h",
        "dtype.h",
        "half.h",
        "host_tensor.h",
        "layout.h",
        "shape.h",
    ],
    deps = [
        "//core/base:status",
        "@conda//:absl",
    ],
)
