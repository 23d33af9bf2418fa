load("//bazel:proto.bzl", "cc_proto")

package(default_visibility = ["//visibility:public"])

cc_proto(
    name = "memory",
    src = "memory.proto",
)

cc_proto(
    name = "diagnosis",
    src = "diagnosis.proto",
)

cc_proto(
    name = "api",
    src = "api.proto",
    deps = [
        ":diagnosis",
        ":memory",
        "//proto/tensorflow:graph",
    ],
)

cc_proto(
    name = "service",
    src = "service.proto",
    grpc = True,
    deps = [":api"],
    alwayslink = True,  # Only reflection needs the descriptor of a file without messages.
)

cc_proto(
    name = "link",
    src = "link.proto",
    grpc = True,
)

cc_proto(
    name = "tensors",
    src = "tensors.proto",
    grpc = True,
    deps = [
        ":api",
        "//proto/tensorflow:tensor",
    ],
)
