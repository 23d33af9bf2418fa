load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_ir"])

berth_library(
    name = "reference",
    srcs = [
        "elementwise.cc",
        "indexing.cc",
        "matmul.cc",
        "primitives.h",
        "random.cc",
        "reference.cc",
        "scalar_function.cc",
        "scalar_program.cc",
        "windows.cc",
    ],
    hdrs = [
        "dispatch.h",
        "reference.h",
        "scalar_function.h",
        "scalar_program.h",
        "window_geometry.h",
    ],
    deps = [
        "//core/ir:primitive",
        "//core/ir/kernel_math",
        "//core/tensor",
        "@conda//:absl",
    ],
)

berth_test(
    name = "reference_test",
    srcs = ["reference_test.cc"],
    deps = [
        ":reference",
        "//core/ir/kernel_math",
        "//core/tensor",
    ],
)
