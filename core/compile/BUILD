load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/runtime:__pkg__"])

berth_library(
    name = "compile",
    srcs = [
        "compile.cc",
        "guards.cc",
        "loops.cc",
        "segment.cc",
        "specializer.cc",
        "specializer.h",
    ],
    hdrs = [
        "compile.h",
        "options.h",
        "segment.h",
    ],
    deps = [
        "//core/base:cancellation",
        "//core/builder",
        "//core/check",
        "//core/compile/passes",
        "//core/graph:schedule",
        "//core/ops:lowering",
        "//core/resources:variable",
    ],
)
