load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "queues",
    srcs = [
        "barrier.cc",
        "queue.cc",
        "staging_map.cc",
    ],
    hdrs = [
        "barrier.h",
        "queue.h",
        "staging_map.h",
    ],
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
