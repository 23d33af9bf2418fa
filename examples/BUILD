exports_files(["xor.pbtxt"])

cc_binary(
    name = "client",
    srcs = ["client.cc"],
    deps = [
        "//client",
        "//client/files:graph_file",
        "//core/base:status",
    ],
)
