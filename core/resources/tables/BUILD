package(default_visibility = [
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
])

cc_library(
    name = "tables",
    srcs = ["lookup_table.cc"],
    hdrs = ["lookup_table.h"],
    deps = [
        "//core/resources:initializable",
        "//core/resources/host",
    ],
)
