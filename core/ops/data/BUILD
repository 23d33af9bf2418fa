cc_library(
    name = "data",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["data_ops.h"],
    ),
    hdrs = ["data_ops.h"],
    visibility = ["//core/ops:__pkg__"],
    deps = [
        "//core/ops/flow:objects",
        "//core/ops/host:example_parser",
        "//core/ops/host:fields",
        "//core/ops/host:host_op",
        "//core/ops/host:tensor_bytes",
        "//core/resources/datasets",
        "//core/resources/tables",
    ],
)
