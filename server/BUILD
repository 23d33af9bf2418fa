load("//bazel:cc.bzl", "berth_library", "berth_test")

package(default_visibility = ["//bazel:from_server"])

cc_library(
    name = "open_device",
    srcs = ["open_device.cc"],
    hdrs = ["open_device.h"],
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
        "recent_requests.cc",
        "session_keeper.cc",
        "tf_sessions.cc",
    ],
    hdrs = [
        "backend.h",
        "gate.h",
        "recent_requests.h",
        "session_keeper.h",
        "tf_sessions.h",
    ],
    deps = [
        "//core/base:log",
        "//core/base:mutex",
        "//core/base:status",
        "//core/frontends/tensorflow/session",
        "//core/ir:resource",
        "//core/memory:heap",
        "//core/reports:layout",
        "//core/reports:report",
        "//core/rpc:local_peer",
        "//core/runtime",
        "//proto/berth/v1:api",
        "//proto/tensorflow:graph",
        "//server/access:users",
        "//server/link",
        "//server/saving",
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
        "link_service.cc",
        "master_service.cc",
        "tf_translation.cc",
        "tf_translation.h",
    ],
    hdrs = [
        "berth_service.h",
        "call.h",
        "error_text.h",
        "link_service.h",
        "master_service.h",
    ],
    deps = [
        ":backend",
        "//core/base:cancellation",
        "//core/base:diagnosis",
        "//core/base:status",
        "//core/base:unicode",
        "//core/base:units",
        "//core/base:utf8",
        "//core/base:version",
        "//core/frontends/tensorflow/session",
        "//core/memory:heap",
        "//core/reports:layout",
        "//core/reports:report",
        "//core/rpc:grpc_settings",
        "//core/rpc:tensor_chunks",
        "//core/rpc:text_format",
        "//core/rpc:tf_options",
        "//core/runtime",
        "//core/tensor:tensor_proto",
        "//proto/berth/v1:api",
        "//proto/berth/v1:link",
        "//proto/berth/v1:memory",
        "//proto/berth/v1:service",
        "//proto/tensorflow:master",
        "//proto/tensorflow:master_service",
        "//server/access:tokens",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "server",
    srcs = ["server.cc"],
    hdrs = ["server.h"],
    deps = [
        ":backend",
        ":services",
        "//core/base:log",
        "//core/base:status",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/rpc:address",
        "//core/rpc:grpc_settings",
        "//core/runtime",
        "//proto/grpc:health",
        "//server/access:certificate",
        "//server/access:tls_credentials",
        "@conda//:grpc",
        "@conda//:grpc_reflection",
    ],
)

berth_test(
    name = "server_test",
    srcs = [
        "backend_test.cc",
        "error_text_test.cc",
        "plumbing_test.cc",
    ],
    deps = [
        ":backend",
        ":services",
        "//core/base:diagnosis",
        "//core/base:log",
        "//core/base:utf8",
        "//core/device/cpu",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/rpc:address",
        "//proto/berth/v1:api",
        "//server/access:tokens",
        "//server/web:pages",
    ],
)
