load("//bazel:cc.bzl", "berth_library", "berth_test")
load("//bazel:cuda.bzl", "cuda_object")

package(default_visibility = ["//core/device/cuda:__subpackages__"])

# Every call to the CUDA runtime, cuBLASLt and cuDNN but those that load and launch kernels. It
# links none of them: the plug-in adds :nvidia, and tests add the simulator.
berth_library(
    name = "driver",
    srcs = [
        "blas.cc",
        "card.cc",
        "card_memory.cc",
        "dnn.cc",
        "dnn_descriptor.cc",
        "errors.cc",
        "fallbacks.cc",
        "fault_record.cc",
        "launch_queue.cc",
        "staging.cc",
        "stream.cc",
        "transfers.cc",
        "use_history.cc",
        "virtual_memory.cc",
    ],
    hdrs = [
        "blas.h",
        "card.h",
        "card_memory.h",
        "dnn.h",
        "dnn_descriptor.h",
        "errors.h",
        "fallbacks.h",
        "fault_record.h",
        "launch_queue.h",
        "staging.h",
        "stream.h",
        "transfers.h",
        "use_history.h",
        "virtual_memory.h",
    ],
    deps = [
        ":device_code",
        "//core/base:lru_cache",
        "//core/base:mutex",
        "//core/base:status",
        "//core/base:units",
        "//core/device",
        "//core/device/cuda/kernels:parameters",
        "//core/ir:primitive",
        "//core/memory:device_memory",
        "//core/tensor",
    ],
)

cc_library(
    name = "device_code",
    hdrs = ["device_code.h"],
    deps = ["@conda//:cuda_headers"],
)

cuda_object(
    name = "device_code_object",
    src = "device_code.cu",
    deps = [":device_code"],
)

cc_library(
    name = "nvidia",
    srcs = [":device_code_object"],
    deps = [
        "@conda//:cublaslt",
        "@conda//:cudart",
        "@conda//:cudnn",
    ],
    alwayslink = True,
)

berth_test(
    name = "nvidia_test",
    srcs = ["nvidia_test.cc"],
    data = ["//core/device/cuda:libberth_cuda.so"],
    deps = [
        ":driver",
        ":nvidia",
        "//core/device:plugin",
    ],
)
