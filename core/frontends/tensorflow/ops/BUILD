load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

# What a family of ops is written against.
berth_library(
    name = "lowering",
    srcs = [
        "host_op.cc",
        "inputs.cc",
        "long_computation.cc",
        "op_context.cc",
        "op_table.cc",
    ],
    hdrs = [
        "host_op.h",
        "inputs.h",
        "long_computation.h",
        "op_context.h",
        "op_table.h",
    ],
    deps = [
        "//core/base:units",
        "//core/frontends/tensorflow/graph:signatures",
        "//core/ir:resource",
        "//core/ir/builder",
    ],
)

berth_library(
    name = "standard_ops",
    srcs = [
        "padded_forms.cc",
        "padded_forms.h",
        "standard_ops.cc",
    ],
    hdrs = ["standard_ops.h"],
    deps = [
        ":lowering",
        "//core/frontends/tensorflow/graph:schedule",
        "//core/frontends/tensorflow/ops/array",
        "//core/frontends/tensorflow/ops/audio",
        "//core/frontends/tensorflow/ops/codecs",
        "//core/frontends/tensorflow/ops/coordination",
        "//core/frontends/tensorflow/ops/data",
        "//core/frontends/tensorflow/ops/files",
        "//core/frontends/tensorflow/ops/flow",
        "//core/frontends/tensorflow/ops/image",
        "//core/frontends/tensorflow/ops/linalg",
        "//core/frontends/tensorflow/ops/math",
        "//core/frontends/tensorflow/ops/nn",
        "//core/frontends/tensorflow/ops/parsing",
        "//core/frontends/tensorflow/ops/queues",
        "//core/frontends/tensorflow/ops/random",
        "//core/frontends/tensorflow/ops/sparse",
        "//core/frontends/tensorflow/ops/strings",
        "//core/frontends/tensorflow/ops/summaries",
        "//core/frontends/tensorflow/ops/tables",
        "//core/frontends/tensorflow/ops/training",
        "//core/ir/builder",
    ],
)
