package(default_visibility = [
    "//core/builder:__pkg__",
    "//core/check:__pkg__",
    "//core/compile:__subpackages__",
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
    "//core/runtime:__pkg__",
])

cc_library(
    name = "resource",
    hdrs = ["resource.h"],
    deps = [
        "//core/base:status",
        "//core/program:datum",
    ],
)

cc_library(
    name = "variable",
    srcs = ["variable.cc"],
    hdrs = ["variable.h"],
    deps = [":resource"],
)

cc_library(
    name = "initializable",
    hdrs = ["initializable.h"],
    deps = [":resource"],
)
