package(default_visibility = ["//client:__subpackages__"])

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    deps = [
        "//core/base:utf8",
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
        "//server:version",
        "@conda//:cli11",
    ],
)

cc_library(
    name = "progress",
    srcs = ["progress.cc"],
    hdrs = ["progress.h"],
    deps = [":output"],
)

cc_library(
    name = "interrupt",
    srcs = ["interrupt.cc"],
    hdrs = ["interrupt.h"],
)

cc_library(
    name = "engine_flags",
    srcs = ["engine_flags.cc"],
    hdrs = ["engine_flags.h"],
    deps = [
        ":command",
        "//core/runtime",
        "//server:open_device",
    ],
)

cc_library(
    name = "server_flags",
    srcs = ["server_flags.cc"],
    hdrs = ["server_flags.h"],
    deps = [
        ":command",
        "//client",
        "//client/files:file",
        "//client/files:text",
    ],
)

cc_library(
    name = "access_flags",
    srcs = ["access_flags.cc"],
    hdrs = ["access_flags.h"],
    deps = [
        ":command",
        "//client/files:file",
        "//client/files:text",
        "//server:address",
        "//server/access:certificate",
        "//server/access:users",
    ],
)

cc_library(
    name = "step_flags",
    srcs = ["step_flags.cc"],
    hdrs = ["step_flags.h"],
    deps = [
        ":engine_flags",
        ":interrupt",
        ":server_flags",
        "//client/files:model",
        "//core/checkpoint:storage",
        "//server",
    ],
)

cc_library(
    name = "fetch_output",
    srcs = ["fetch_output.cc"],
    hdrs = ["fetch_output.h"],
    deps = [
        "//client",
        "//client/files:arrays",
        "//core/base:utf8",
    ],
)

cc_library(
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
        ":access_flags",
        ":fetch_output",
        ":progress",
        ":step_flags",
        "//client/doctor",
        "//client/files:edit_file",
        "//client/files:text",
        "//client/memory_view",
        "//client/relay",
        "//core/memory:heap",
        "//core/memory/log",
        "//core/ops:standard_ops",
        "//server:backend",
        "//server/web",
    ],
)

cc_binary(
    name = "berth",
    srcs = ["main.cc"],
    visibility = ["//visibility:public"],
    deps = [":commands"],
)
