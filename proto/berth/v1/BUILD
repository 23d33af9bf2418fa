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
