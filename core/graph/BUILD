package(default_visibility = ["//core:__subpackages__"])

cc_library(
    name = "signatures",
    srcs = [
        "attribute.cc",
        "op_signature.cc",
    ],
    hdrs = [
        "attribute.h",
        "op_signature.h",
        "signature.h",
    ],
    deps = [
        "//core/base:status",
        "//core/tensor",
    ],
)

cc_library(
    name = "graph",
    srcs = [
        "extract.cc",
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
        ":idioms",
        ":schedule",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:graph",
    ],
)

cc_library(
    name = "schedule",
    srcs = [
        "aliases.cc",
        "frames.cc",
        "ordering.cc",
        "predicates.cc",
        "schedule.cc",
        "step_graph.cc",
    ],
    hdrs = [
        "aliases.h",
        "frames.h",
        "ordering.h",
        "predicates.h",
        "schedule.h",
        "step_graph.h",
    ],
    deps = [
        ":signatures",
        "//core/base:diagnosis",
    ],
)

cc_library(
    name = "idioms",
    srcs = ["idioms.cc"],
    hdrs = ["idioms.h"],
    deps = [":schedule"],
)
