load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

berth_library(
    name = "file",
    srcs = [
        "edit_file.cc",
        "file.cc",
    ],
    hdrs = [
        "edit_file.h",
        "file.h",
    ],
    deps = [
        "//core/base:status",
        "@conda//:absl",
    ],
)

berth_library(
    name = "arrays",
    srcs = [
        "literal.cc",
        "npy.cc",
        "npz.cc",
    ],
    hdrs = [
        "literal.h",
        "npy.h",
        "npz.h",
    ],
    deps = [
        ":file",
        "//core/base:status",
        "//core/base:unicode",
        "//core/tensor",
        "//core/tensor:tensor_proto",
        "@conda//:libzip",
        "@conda//:re2",
    ],
)

cc_library(
    name = "graph_file",
    srcs = ["graph_file.cc"],
    hdrs = ["graph_file.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":file",
        "//core/base:status",
        "//core/base:unicode",
        "//core/rpc:text_format",
        "//proto/tensorflow:meta_graph",
        "@conda//:absl",
    ],
)

berth_library(
    name = "model",
    srcs = [
        "checkpoint_path.cc",
        "checkpoint_path.h",
        "feeds.cc",
        "model.cc",
        "restore_nodes.cc",
        "restore_nodes.h",
    ],
    hdrs = [
        "feeds.h",
        "model.h",
    ],
    deps = [
        ":arrays",
        ":file",
        ":graph_file",
        "//client",
        "//core/base:status",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:meta_graph",
        "@conda//:re2",
    ],
)

berth_test(
    name = "files_test",
    srcs = ["files_test.cc"],
    deps = [
        ":arrays",
        ":graph_file",
        "//core/base:unicode",
    ],
)
