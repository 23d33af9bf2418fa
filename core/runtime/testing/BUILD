package(
    default_testonly = True,
    default_visibility = ["//core/runtime:__pkg__"],
)

cc_library(
    name = "test_session",
    srcs = ["test_session.cc"],
    hdrs = ["test_session.h"],
    copts = ["-O0"],
    deps = [
        "//core/device/cpu",
        "//core/runtime",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:graph",
        "@conda//:gtest",
    ],
)

cc_library(
    name = "failing_device",
    hdrs = ["failing_device.h"],
    deps = ["//core/device/cpu"],
)
