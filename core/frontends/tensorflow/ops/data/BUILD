load("//bazel:cc.bzl", "berth_library")

berth_library(
    name = "data",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "data_ops.h",
            "object_keeper.cc",
            "object_keeper.h",
        ],
    ),
    hdrs = ["data_ops.h"],
    visibility = ["//core/frontends/tensorflow/ops:__pkg__"],
    deps = [
        ":object_keeper",
        "//core/base:host_budget",
        "//core/base:host_limits",
        "//core/base:mutex",
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/ops/flow:objects",
        "//core/frontends/tensorflow/ops/parsing",
        "//core/frontends/tensorflow/ops/summaries",
        "//core/frontends/tensorflow/resources/datasets",
        "//core/frontends/tensorflow/resources/host",
        "//core/frontends/tensorflow/resources/records",
        "//core/frontends/tensorflow/resources/tables",
        "//core/ir:resource",
        "//proto/tensorflow:summary",
    ],
)

cc_library(
    name = "object_keeper",
    srcs = ["object_keeper.cc"],
    hdrs = ["object_keeper.h"],
    visibility = ["//bazel:from_frontends"],
    deps = [
        "//core/frontends/tensorflow/ops:lowering",
        "//core/frontends/tensorflow/resources/datasets",
        "//core/ir:resource",
    ],
)
