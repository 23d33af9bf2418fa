load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_frontends"])

berth_library(
    name = "datasets",
    srcs = [
        "dataset.cc",
        "element.cc",
        "file_cache.cc",
        "generating.cc",
        "grouping.cc",
        "iterator.cc",
        "iterator_closer.cc",
        "mapping.cc",
        "prefetching.cc",
        "regrouping.cc",
        "sequencing.cc",
        "shuffling.cc",
        "sources.cc",
    ],
    hdrs = [
        "dataset.h",
        "element.h",
        "file_cache.h",
        "generating.h",
        "grouping.h",
        "iterator.h",
        "iterator_closer.h",
        "mapping.h",
        "prefetching.h",
        "regrouping.h",
        "sequencing.h",
        "shuffling.h",
        "sources.h",
    ],
    deps = [
        "//core/base:host_budget",
        "//core/base:lru_cache",
        "//core/base:mutex",
        "//core/base:status",
        "//core/frontends/tensorflow/graph:signatures",
        "//core/frontends/tensorflow/resources:initializable",
        "//core/frontends/tensorflow/resources/host",
        "//core/frontends/tensorflow/resources/records",
        "//core/io",
        "//core/ir:datum",
        "//core/ir:resource",
        "//core/tensor:tensor_proto",
    ],
)

berth_test(
    name = "dataset_test",
    srcs = ["dataset_test.cc"],
    deps = [
        ":datasets",
        "//core/io:scratch_storage",
        "//core/ir:fake_step",
    ],
)
