package(default_visibility = ["//core/ops:__subpackages__"])

cc_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    deps = ["//core/ops:lowering"],
)

cc_library(
    name = "rows",
    srcs = ["rows.cc"],
    hdrs = ["rows.h"],
    deps = ["//core/ops:lowering"],
)

cc_library(
    name = "array",
    srcs = [
        "array_ops.cc",
        "blocks.cc",
        "constant_sum.cc",
        "constant_sum.h",
        "diagonal.cc",
        "fake_quantization.cc",
        "families.h",
        "fill.cc",
        "gather.cc",
        "joining.cc",
        "padding.cc",
        "partition.cc",
        "permutation.cc",
        "ragged.cc",
        "region.cc",
        "region.h",
        "scatter.cc",
        "shapes.cc",
        "slices.cc",
        "strided_slice.cc",
        "strided_slice.h",
        "unique.cc",
    ],
    hdrs = ["array_ops.h"],
    deps = [
        ":arguments",
        ":rows",
        "//core/ops:lowering",
        "//core/ops/flow:objects",
    ],
)
