load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "specializer",
    srcs = [
        "growing_ops.cc",
        "growing_ops.h",
        "guards.cc",
        "loops.cc",
        "segment.cc",
        "specializer.cc",
        "specializer.h",
        "stretch.cc",
        "stretch.h",
    ],
    hdrs = [
        "segment.h",
        "specialize.h",
    ],
    deps = [
        "//core/base:cancellation",
        "//core/frontends/tensorflow/check",
        "//core/frontends/tensorflow/graph:schedule",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/ir:resource",
        "//core/ir/builder",
    ],
)
