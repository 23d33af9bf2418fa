load("//bazel:cc.bzl", "berth_test")

berth_test(
    name = "client_test",
    srcs = ["client_test.cc"],
    deps = [
        "//client",
        "//client:servers",
        "//client/files:graph_file",
        "//core/device/cpu",
        "//core/tensor:tensor_proto",
        "//server",
        "//server:backend",
    ],
)
