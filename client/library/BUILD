load("//bazel:whole_archive.bzl", "whole_archive")

whole_archive(
    name = "contents",
    deps = [
        "//client",
        "//client/files:graph_file",
    ],
)

# The C++ client as tools/package ships it, for programs that are built without Bazel.
cc_binary(
    name = "libberth_client.so.0",
    linkopts = [
        "-Wl,-soname,libberth_client.so.0",
        "-Wl,-z,defs",
    ],
    linkshared = True,
    deps = [":contents"],
)
