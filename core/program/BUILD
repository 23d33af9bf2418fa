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
