load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/frontends/tensorflow/ops:__subpackages__"])

berth_library(
    name = "array",
    srcs = [
        "blocks.cc",
        "constant_sum.cc",
        "constant_sum.h",
        "diagonal.cc",
        "fake_quantization.cc",
        "fill.cc",
        "gather.cc",
        "joining.cc",
        "object_stacks.cc",
        "object_stacks.h",
        "padding.cc",
        "partition.cc",
        "permutation.cc",
        "quantization.cc",
        "ragged.cc",
        "region.cc",
        "region.h",
        "rows.cc",
        "scatter.cc",
        "shapes.cc",
        "slices.cc",
        "strided_slice.cc",
        "strided_slice.h",
        "unique.cc",
    ],
    hdrs = [
        "array_ops.h",
        "rows.h",
    ],
    alone = ["unique.cc"],  # .bazelrc optimizes it further.
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/flow:objects",
        "//core/frontends/tensorflow/resources/datasets",
        "//core/ir/builder",
    ],
)
