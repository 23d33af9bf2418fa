load("//bazel:cc.bzl", "berth_test")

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
        ":log",
        "//core/base:status",
        "//core/device:plugin",
        "//core/device/cpu",
    ],
)

cc_library(
    name = "error_text",
    srcs = ["error_text.cc"],
    hdrs = ["error_text.h"],
    deps = [
        "//core/base:diagnosis",
        "//core/base:utf8",
        "//core/memory:report",
        "//proto/berth/v1:memory",
    ],
)

cc_library(
    name = "request_ids",
    srcs = ["request_ids.cc"],
    hdrs = ["request_ids.h"],
    deps = ["//core/base:status"],
)

cc_library(
    name = "gate",
    srcs = ["gate.cc"],
    hdrs = ["gate.h"],
    deps = ["//core/base:status"],
)

cc_library(
    name = "backend",
    srcs = ["backend.cc"],
    hdrs = ["backend.h"],
    visibility = [
        "//client:__subpackages__",
        "//server:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":gate",
        ":log",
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
    name = "call",
    srcs = ["call.cc"],
    hdrs = ["call.h"],
    deps = [
        ":backend",
        ":relay_headers",
        "//core/base:cancellation",
        "@conda//:grpc",
    ],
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

cc_library(
    name = "master_service",
    srcs = [
        "master_service.cc",
        "tf_sessions.cc",
        "tf_translation.cc",
        "tf_translation.h",
    ],
    hdrs = [
        "master_service.h",
        "tf_sessions.h",
    ],
    deps = [
        ":call",
        ":error_text",
        ":request_ids",
        ":tf_options",
        "//core/base:units",
        "//core/memory:heap",
        "//core/tensor:tensor_proto",
        "//proto/tensorflow:master_service",
    ],
)

cc_library(
    name = "berth_service",
    srcs = [
        "berth_service.cc",
        "berth_steps.cc",
        "berth_steps.h",
        "framing.h",
    ],
    hdrs = ["berth_service.h"],
    deps = [
        ":call",
        ":error_text",
        ":tensor_chunks",
        ":version",
        "//core/base:units",
        "//core/base:utf8",
        "//core/memory:heap",
        "//core/memory:report",
        "//proto/berth/v1:service",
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
        ":berth_service",
        ":grpc_settings",
        ":keep_alive",
        ":master_service",
        "//proto/grpc:health",
        "//server/access:tls_credentials",
        "@conda//:grpc_reflection",
    ],
)

berth_test(
    name = "backend_test",
    srcs = ["backend_test.cc"],
    deps = [
        ":master_service",
        "//core/device/cpu",
        "//server/web:pages",
    ],
)

berth_test(
    name = "error_text_test",
    srcs = ["error_text_test.cc"],
    deps = [":error_text"],
)

berth_test(
    name = "tensor_chunks_test",
    srcs = ["tensor_chunks_test.cc"],
    deps = [":tensor_chunks"],
)

berth_test(
    name = "plumbing_test",
    srcs = ["plumbing_test.cc"],
    deps = [
        ":address",
        ":gate",
        ":log",
        ":request_ids",
    ],
)
