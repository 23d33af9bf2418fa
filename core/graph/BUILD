package(default_visibility = ["//core:__subpackages__"])

cc_library(
    name = "signatures",
    srcs = [
        "attribute.cc",
        "op_signature.cc",
    ],
    hdrs = [
        "attribute.h",
        "op_signature.h",
        "signature.h",
    ],
    deps = [
        "//core/base:status",
        "//core/tensor",
    ],
)
