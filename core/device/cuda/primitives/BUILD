load("//bazel:cc.bzl", "berth_library", "berth_test")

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
        "product_calls.cc",
        "products.h",
        "random.cc",
        "reduce.cc",
        "scan.cc",
        "sort.cc",
        "walk.cc",
        "walk.h",
        "windows.cc",
        "windows.h",
    ],
    hdrs = [
        "convolution.h",
        "prepare.h",
    ],
    deps = [
        "//core/device:widened",
        "//core/device/cuda/driver",
        "//core/device/cuda/jit",
        "//core/program/kernel_math",
        "//core/program/reference",
    ],
)

berth_test(
    name = "convolution_test",
    srcs = ["convolution_test.cc"],
    deps = [
        ":primitives",
        "//core/device/cuda/driver:nvidia",
    ],
)
