load("//bazel:cc.bzl", "berth_library")

package(default_visibility = ["//client:__subpackages__"])

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    deps = [
        "//core/base:utf8",
        "@conda//:absl",
        "@conda//:protobuf",
    ],
)

cc_library(
    name = "command",
    srcs = ["command_line.cc"],
    hdrs = [
        "command.h",
        "flags.h",
    ],
    copts = ["-O0"],  # CLI11 runs once, and is slow to optimize.
    deps = [
        ":output",
        "//core/base:units",
        "//core/base:version",
        "@conda//:absl",
        "@conda//:cli11",
    ],
)

berth_library(
    name = "flags",
    srcs = [
        "access_flags.cc",
        "engine_flags.cc",
        "fetch_output.cc",
        "interrupt.cc",
        "progress.cc",
        "server_flags.cc",
        "state_flags.cc",
        "step_flags.cc",
    ],
    hdrs = [
        "access_flags.h",
        "engine_flags.h",
        "fetch_output.h",
        "interrupt.h",
        "progress.h",
        "server_flags.h",
        "state_flags.h",
        "step_flags.h",
    ],
    deps = [
        ":command",
        ":output",
        "//client",
        "//client/files:arrays",
        "//client/files:file",
        "//client/files:model",
        "//core/base:host_limits",
        "//core/base:mutex",
        "//core/base:status",
        "//core/base:unicode",
        "//core/base:units",
        "//core/base:utf8",
        "//core/io:storage",
        "//core/rpc:address",
        "//core/runtime",
        "//server",
        "//server:backend",
        "//server:open_device",
        "//server/access:certificate",
        "//server/access:users",
    ],
)

berth_library(
    name = "commands",
    srcs = [
        "announcement.h",
        "check_command.cc",
        "completion_command.cc",
        "completion_scripts.cc",
        "completion_scripts.h",
        "connect_command.cc",
        "doctor_command.cc",
        "explain_command.cc",
        "kill_command.cc",
        "memory_command.cc",
        "ops_command.cc",
        "run_command.cc",
        "serve_command.cc",
        "session_text.h",
        "sessions_command.cc",
        "token_command.cc",
        "top_command.cc",
    ],
    hdrs = ["commands.h"],
    deps = [
        ":command",
        ":flags",
        ":output",
        "//client/doctor",
        "//client/files:file",
        "//client/files:model",
        "//client/memory_view",
        "//client/relay",
        "//core/base:status",
        "//core/base:unicode",
        "//core/base:units",
        "//core/base:utf8",
        "//core/base:version",
        "//core/frontends/tensorflow/ops:standard_ops",
        "//core/io:storage",
        "//core/memory:heap",
        "//core/reports/log",
        "//core/rpc:address",
        "//proto/berth/v1:api",
        "//server",
        "//server:backend",
        "//server:open_device",
        "//server/access:config",
        "//server/access:tokens",
        "//server/web",
    ],
)

cc_binary(
    name = "berth",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":command",
        ":commands",
    ],
)
