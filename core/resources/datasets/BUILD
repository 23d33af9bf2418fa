load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//core/ops:__subpackages__"])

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
        "regrouping.h",
        "sequencing.h",
        "shuffling.h",
        "sources.h",
    ],
    deps = [
        "//core/resources:initializable",
        "//core/resources/host",
        "//core/resources/records",
        "//core/tensor:tensor_proto",
    ],
)

berth_test(
    name = "dataset_test",
    srcs = ["dataset_test.cc"],
    deps = [
        ":datasets",
        "//core/checkpoint:scratch_storage",
        "//core/resources/host:fake_step",
    ],
)
