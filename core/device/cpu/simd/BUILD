package(default_visibility = ["//core/device/cpu:__pkg__"])

# Highway compiles each source for AVX-512, AVX2 and SSE2, by having it include itself.
SOURCES = glob(["*.cc"])

cc_library(
    name = "simd",
    srcs = SOURCES,
    hdrs = glob(
        ["*.h"],
        exclude = ["*-inl.h"],
    ),
    textual_hdrs = glob(["*-inl.h"]) + SOURCES,
    deps = [
        "//core/ir:primitive",
        "//core/ir/kernel_math",
        "//core/ir/reference",
        "//core/tensor",
        "@conda//:highway",
    ],
)
