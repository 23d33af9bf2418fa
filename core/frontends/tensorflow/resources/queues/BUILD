load("//bazel:cc.bzl", "berth_test")

package(default_visibility = ["//bazel:from_frontends"])

cc_library(
    name = "queues",
    srcs = ["queue.cc"],
    hdrs = ["queue.h"],
    deps = [
        "//core/base:host_budget",
        "//core/base:mutex",
        "//core/frontends/tensorflow/resources/host",
        "//core/ir:datum",
        "//core/ir:resource",
    ],
)

berth_test(
    name = "queue_test",
    srcs = ["queue_test.cc"],
    deps = [
        ":queues",
        "//core/ir:fake_step",
    ],
)
