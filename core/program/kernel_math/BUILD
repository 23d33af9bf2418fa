package(default_visibility = ["//core:__subpackages__"])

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
