cc_binary(
    name = "negate",
    srcs = ["negate.cc"],
    deps = [
        "//client",
        "//client/files:graph_file",
        "//core/base:status",
    ],
)
