load("//bazel:cuda.bzl", "embedded_text")

package(default_visibility = ["//core/device/cuda:__subpackages__"])

cc_library(
    name = "parameters",
    hdrs = ["parameters.h"],
)

embedded_text(
    name = "text",
    srcs = glob(["*.cuh"]) + [
        "parameters.h",
        "//core/ir/kernel_math:philox.h",
        "//core/ir/kernel_math:scalar_math.h",
        "//core/tensor:half.h",
    ],
)
