load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//core/device/cuda:__subpackages__"])

berth_library(
    name = "primitives",
    srcs = [
        "compose.cc",
        "compose.h",
        "convolution.cc",
        "fusion.cc",
        "fusion.h",
        "indexing.cc",
        "map.cc",
        "matmul.cc",
        "pair_sorter.cc",
        "pair_sorter.h",
        "patches.cc",
        "random.cc",
        "reduce.cc",
        "scan.cc",
        "sort.cc",
        "walk.cc",
        "walk.h",
        "windows.cc",
        "windows.h",
    ],
    hdrs = ["prepare.h"],
    deps = [
        "//core/device/cuda/driver",
        "//core/device/cuda/jit",
        "//core/program/kernel_math",
        "//core/program/reference",
    ],
)
