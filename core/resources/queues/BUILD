load("//bazel:cc.bzl", "berth_test")

package(default_visibility = [
    "//core/ops:__subpackages__",
    "//core/resources:__subpackages__",
])

cc_library(
    name = "queues",
    srcs = ["queue.cc"],
    hdrs = ["queue.h"],
    deps = ["//core/resources/host"],
)

berth_test(
    name = "queue_test",
    srcs = ["queue_test.cc"],
    deps = [
        ":queues",
        "//core/resources/host:fake_step",
    ],
)
