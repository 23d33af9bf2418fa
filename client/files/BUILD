load("//bazel:cc.bzl", "berth_test")

package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "file",
    srcs = ["file.cc"],
    hdrs = ["file.h"],
    deps = ["//core/base:status"],
)

cc_library(
    name = "edit_file",
    srcs = ["edit_file.cc"],
    hdrs = ["edit_file.h"],
    deps = [":file"],
)

cc_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
)

cc_library(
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
        ":text",
        "//core/tensor:tensor_proto",
        "@conda//:re2",
        "@conda//:zlib",
    ],
)

cc_library(
    name = "graph_file",
    srcs = ["graph_file.cc"],
    hdrs = ["graph_file.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":file",
        ":text",
        "//proto/tensorflow:meta_graph",
    ],
)

cc_library(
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
        ":graph_file",
        "//client",
        "@conda//:re2",
    ],
)

berth_test(
    name = "files_test",
    srcs = ["files_test.cc"],
    deps = [
        ":arrays",
        ":graph_file",
    ],
)
