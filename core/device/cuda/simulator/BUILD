load("@conda//:env.bzl", "ENV")
load("//bazel:cc.bzl", "berth_library", "berth_test")
load("//bazel:cuda.bzl", "cuda_plugin", "embedded_text")

package(
    default_testonly = True,
    default_visibility = ["//core/device/cuda:__subpackages__"],
)

embedded_text(
    name = "prelude",
    srcs = [
        "kernel_abi.h",
        "kernel_prelude.inl",
    ],
)

genrule(
    name = "build_env",
    outs = ["build_env.h"],
    cmd = """echo '#define BERTH_BUILD_ENV "%s"' >$@""" % ENV,
)

cc_library(
    name = "grid_runner",
    srcs = ["grid_runner.cc"],
    hdrs = [
        "grid_runner.h",
        "kernel_abi.h",
    ],
    copts = ["-fno-sanitize=all"],
)

berth_library(
    name = "simulator",
    srcs = [
        "address_space.cc",
        "address_space.h",
        "arrays.cc",
        "arrays.h",
        "blas_calls.cc",
        "build_env.h",
        "dnn_calls.cc",
        "dnn_convolution.cc",
        "dnn_node.h",
        "graph_calls.cc",
        "host_compiler.cc",
        "host_compiler.h",
        "launch_calls.cc",
        "machine.cc",
        "machine.h",
        "memory_calls.cc",
        "runtime.cc",
    ],
    hdrs = ["simulator.h"],
    visibility = [
        "//core/device/cuda:__subpackages__",
        "//tests/memory:__pkg__",
    ],
    deps = [
        ":grid_runner",
        ":prelude",
        "//core/base:status",
        "//core/device/cuda/driver:device_code",
        "//core/device/cuda/jit:disk_cache",
        "//core/device/cuda/kernels:parameters",
        "//core/ir/reference",
        "//core/memory:host_memory",
        "//core/tensor",
    ],
    alwayslink = True,
)

cuda_plugin(
    name = "libberth_cuda_simulator.so",
    libraries = ":simulator",
)

berth_test(
    name = "simulator_test",
    srcs = ["simulator_test.cc"],
    deps = [
        ":simulator",
        "//core/device/cuda/driver",
        "//core/device/cuda/jit",
    ],
)
