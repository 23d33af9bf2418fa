package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "words",
    srcs = ["words.cc"],
    hdrs = ["words.h"],
    deps = [
        "//core/program/kernel_math",
        "@conda//:absl",
    ],
)

cc_library(
    name = "streams",
    srcs = ["streams.cc"],
    hdrs = ["streams.h"],
    deps = [
        ":words",
        "//core/ops:lowering",
        "//core/ops/nn:operands",
    ],
)

cc_library(
    name = "random",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "random_ops.h",
            "streams.*",
            "words.*",
        ],
    ),
    hdrs = ["random_ops.h"],
    deps = [
        ":streams",
        "//core/ops:lowering",
        "//core/ops/math:formulas",
        "//core/ops/nn:operands",
    ],
)
