load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//core/compile:__pkg__"])

berth_library(
    name = "passes",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "passes.h",
            "verify.h",
        ],
    ),
    hdrs = [
        "passes.h",
        "verify.h",
    ],
    deps = ["//core/program"],
)

berth_test(
    name = "passes_test",
    srcs = [
        "passes_test.cc",
        "verify_test.cc",
    ],
    deps = [
        ":passes",
        "//core/program/reference",
    ],
)
