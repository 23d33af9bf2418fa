load("//bazel:cc.bzl", "berth_library", "berth_test")

cc_library(
    name = "version",
    hdrs = ["version.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
)

cc_library(
    name = "address",
    srcs = ["address.cc"],
    hdrs = ["address.h"],
    visibility = [
        "//client:__subpackages__",
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//core/base:status"],
)

cc_library(
    name = "local_peer",
    srcs = ["local_peer.cc"],
    hdrs = ["local_peer.h"],
    visibility = ["//client:__subpackages__"],
    deps = ["//core/base:status"],
)

cc_library(
    name = "log",
    srcs = ["log.cc"],
    hdrs = ["log.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//core/base:utf8"],
)

cc_library(
    name = "tensor_chunks",
    srcs = ["tensor_chunks.cc"],
    hdrs = ["tensor_chunks.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/base:status",
        "//core/tensor:named_tensor",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:api",
    ],
)

cc_library(
    name = "open_device",
    srcs = ["open_device.cc"],
    hdrs = ["open_device.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core/base:status",
        "//core/device:plugin",
        "//core/device/cpu",
    ],
)

berth_library(
    name = "backend",
    srcs = [
        "backend.cc",
        "gate.cc",
    ],
    hdrs = [
        "backend.h",
        "gate.h",
    ],
    visibility = [
        "//client:__subpackages__",
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":local_peer",
        ":log",
        "//core/base:status",
        "//core/memory:heap",
        "//core/memory:report",
        "//core/runtime",
        "//proto/berth/v1:api",
        "//server/access:users",
    ],
)

cc_library(
    name = "grpc_settings",
    hdrs = ["grpc_settings.h"],
    visibility = ["//client:__subpackages__"],
    deps = ["@conda//:grpc"],
)

cc_library(
    name = "keep_alive",
    hdrs = ["keep_alive.h"],
    visibility = ["//client:__pkg__"],
)

cc_library(
    name = "relay_headers",
    hdrs = ["relay_headers.h"],
    visibility = ["//client:__subpackages__"],
)

cc_library(
    name = "tf_options",
    srcs = ["tf_options.cc"],
    hdrs = ["tf_options.h"],
    visibility = ["//client:__subpackages__"],
    deps = [
        "//core/runtime",
        "//proto/tensorflow:master",
    ],
)

berth_library(
    name = "services",
    srcs = [
        "berth_service.cc",
        "berth_steps.cc",
        "berth_steps.h",
        "call.cc",
        "error_text.cc",
        "framing.h",
        "master_service.cc",
        "request_ids.cc",
        "tf_sessions.cc",
        "tf_translation.cc",
        "tf_translation.h",
    ],
    hdrs = [
        "berth_service.h",
        "call.h",
        "error_text.h",
        "master_service.h",
        "request_ids.h",
        "tf_sessions.h",
    ],
    deps = [
        ":backend",
        ":relay_headers",
        ":tensor_chunks",
        ":tf_options",
        ":version",
        "//core/base:cancellation",
        "//core/base:diagnosis",
        "//core/base:status",
        "//core/base:units",
        "//core/base:utf8",
        "//core/memory:heap",
        "//core/memory:report",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:memory",
        "//proto/berth/v1:service",
        "//proto/tensorflow:master_service",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "server",
    srcs = ["server.cc"],
    hdrs = ["server.h"],
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":address",
        ":grpc_settings",
        ":keep_alive",
        ":services",
        "//proto/grpc:health",
        "//server/access:tls_credentials",
        "@conda//:grpc_reflection",
    ],
)

berth_test(
    name = "server_test",
    srcs = [
        "backend_test.cc",
        "error_text_test.cc",
        "plumbing_test.cc",
        "tensor_chunks_test.cc",
    ],
    deps = [
        ":address",
        ":backend",
        ":log",
        ":services",
        ":tensor_chunks",
        "//core/device/cpu",
        "//server/web:pages",
    ],
)
