load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//bazel:from_ir"])

berth_library(
    name = "primitive",
    srcs = [
        "expression.cc",
        "primitive.cc",
        "row_stages.cc",
    ],
    hdrs = [
        "expression.h",
        "numbers.h",
        "primitive.h",
        "row_layouts.h",
        "row_stages.h",
    ],
    deps = [
        "//core/tensor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "datum",
    hdrs = [
        "datum.h",
        "host_call.h",
    ],
    deps = [
        "//core/base:stop",
        "//core/tensor",
        "@conda//:absl",
    ],
)

cc_library(
    name = "resource",
    srcs = [
        "archive.cc",
        "resource.cc",
        "session_notes.cc",
    ],
    hdrs = [
        "archive.h",
        "client_side.h",
        "resource.h",
        "session_notes.h",
        "variable.h",
    ],
    deps = [
        ":datum",
        "//core/base:mutex",
        "//core/base:status",
        "//core/tensor",
    ],
)

berth_library(
    name = "ir",
    srcs = [
        "module.cc",
        "operand_rules.cc",
        "verify.cc",
    ],
    hdrs = [
        "module.h",
        "operand_rules.h",
        "verify.h",
    ],
    deps = [
        ":datum",
        ":primitive",
        ":resource",
        "//core/base:status",
        "//core/tensor",
    ],
)

cc_library(
    name = "interpreter",
    srcs = ["interpreter.cc"],
    hdrs = ["interpreter.h"],
    deps = [
        ":ir",
        "//core/base:status",
        "//core/ir/reference",
    ],
)

cc_library(
    name = "fake_step",
    testonly = True,
    hdrs = ["fake_step.h"],
    deps = [
        ":datum",
        ":resource",
    ],
)
