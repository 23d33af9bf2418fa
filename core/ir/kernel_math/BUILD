package(default_visibility = ["//bazel:from_ir"])

exports_files([
    "philox.h",
    "scalar_math.h",
])

cc_library(
    name = "kernel_math",
    hdrs = [
        "philox.h",
        "scalar_math.h",
    ],
    deps = ["//core/tensor"],
)
