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
        "map_rows.cc",
        "matmul.cc",
        "pair_sorter.cc",
        "pair_sorter.h",
        "patches.cc",
        "product_calls.cc",
        "products.h",
        "random.cc",
        "reduce.cc",
        "row_teams.cc",
        "row_teams.h",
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
        "//core/base:units",
        "//core/device",
        "//core/device:widened",
        "//core/device/cuda/driver",
        "//core/device/cuda/driver:device_code",
        "//core/device/cuda/jit",
        "//core/device/cuda/kernels:parameters",
        "//core/ir:primitive",
        "//core/ir/kernel_math",
        "//core/ir/reference",
        "//core/tensor",
    ],
)

berth_test(
    name = "convolution_test",
    srcs = ["convolution_test.cc"],
    deps = [
        ":primitives",
        "//core/base:units",
        "//core/device/cuda/driver:nvidia",
    ],
)
