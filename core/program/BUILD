load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_program"])

berth_library(
    name = "program",
    srcs = [
        "lifetimes.cc",
        "program.cc",
        "verify.cc",
    ],
    hdrs = [
        "lifetimes.h",
        "program.h",
        "verify.h",
    ],
    deps = [
        "//core/base:status",
        "//core/ir",
    ],
)

berth_test(
    name = "verify_test",
    srcs = ["verify_test.cc"],
    deps = [":program"],
)
