load("//bazel:proto.bzl", "cc_proto")

package(default_visibility = ["//visibility:public"])

cc_proto(
    name = "tensor",
    src = "tensor.proto",
)

cc_proto(
    name = "graph",
    src = "graph.proto",
    deps = [":tensor"],
)

cc_proto(
    name = "config",
    src = "config.proto",
    deps = [":tensor"],
)

cc_proto(
    name = "master",
    src = "master.proto",
    deps = [
        ":config",
        ":graph",
        ":tensor",
    ],
)

cc_proto(
    name = "master_service",
    src = "master_service.proto",
    grpc = True,
    deps = [":master"],
    alwayslink = True,  # Only reflection needs the descriptor of a file without messages.
)

cc_proto(
    name = "bundle",
    src = "bundle.proto",
    deps = [":tensor"],
)

cc_proto(
    name = "summary",
    src = "summary.proto",
)

cc_proto(
    name = "example",
    src = "example.proto",
)

cc_proto(
    name = "meta_graph",
    src = "meta_graph.proto",
    deps = [":graph"],
)
