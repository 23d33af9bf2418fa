package(default_visibility = ["//core/compile:__pkg__"])

cc_library(
    name = "passes",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "passes.h",
        ],
    ),
    hdrs = ["passes.h"],
    deps = [
        "//core/program",
        "//core/program:lifetimes",
    ],
)
