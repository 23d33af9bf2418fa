load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "signatures",
    srcs = [
        "attribute.cc",
        "library.cc",
        "op_signature.cc",
    ],
    hdrs = [
        "attribute.h",
        "library.h",
        "op_signature.h",
        "signature.h",
    ],
    deps = [
        "//core/base:host_budget",
        "//core/base:mutex",
        "//core/base:status",
        "//core/ir:datum",
        "//core/ir:resource",
        "//core/tensor",
    ],
)

berth_library(
    name = "graph",
    srcs = [
        "extract.cc",
        "gradient.cc",
        "gradient.h",
        "gradient_rules.cc",
        "gradient_rules.h",
        "graph.cc",
        "inliner.cc",
        "inliner.h",
        "nearest_names.cc",
    ],
    hdrs = [
        "extract.h",
        "graph.h",
        "nearest_names.h",
    ],
    deps = [
        ":schedule",
        ":signatures",
        "//core/base:host_budget",
        "//core/base:status",
        "//core/ir:resource",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:graph",
    ],
)

berth_library(
    name = "schedule",
    srcs = [
        "aliases.cc",
        "frames.cc",
        "idioms.cc",
        "ordering.cc",
        "predicates.cc",
        "schedule.cc",
        "step_graph.cc",
    ],
    hdrs = [
        "aliases.h",
        "frames.h",
        "idioms.h",
        "ordering.h",
        "predicates.h",
        "schedule.h",
        "step_graph.h",
    ],
    deps = [
        ":signatures",
        "//core/base:diagnosis",
        "//core/base:status",
    ],
)

berth_test(
    name = "graph_test",
    srcs = ["graph_test.cc"],
    deps = [
        ":graph",
        ":schedule",
        "//core/base:status",
        "//proto/tensorflow:graph",
    ],
)
