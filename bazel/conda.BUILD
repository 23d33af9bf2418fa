load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load(":env.bzl", "ABSL_LIBS", "ENV", "ENV_ID", "PRECOMPILED")

package(default_visibility = ["//visibility:public"])

exports_files([
    "bin/grpc_cpp_plugin",
    "bin/protoc",
])

TOOLS = {
    "ar": "ar",
    "cpp": "cpp",
    "gcc": "g++",
    "gcov": "gcov",
    "ld": "ld",
    "llvm-cov": "gcov",
    "nm": "nm",
    "objcopy": "objcopy",
    "objdump": "objdump",
    "strip": "strip",
}

cc_toolchain_config(
    name = "config",
    abi_libc_version = "conda",
    abi_version = "conda",
    compile_flags = [
        "-Wall",
        "-isystem",
        ENV + "/include",
        "-isystem",
        ENV + "/targets/x86_64-linux/include",
        "-DBERTH_ENV_ID=%d" % ENV_ID,
        # The prebuilt abseil lacks the symbols that its headers use without NDEBUG.
        "-DNDEBUG",
    ],
    compiler = "gcc",
    cpu = "k8",
    # Not ENV itself: Bazel works below it, and would take our own headers for the system's.
    cxx_builtin_include_directories = [
        ENV + "/include",
        ENV + "/lib/gcc",
        ENV + "/targets",
        ENV + "/x86_64-conda-linux-gnu",
        PRECOMPILED,
    ],
    cxx_flags = [
        "-std=c++20",
        "-include",
        PRECOMPILED + "/common_headers.h",
    ],
    dbg_compile_flags = ["-g"],
    host_system_name = "conda",
    link_flags = [
        "-L" + ENV + "/lib",
        "-Wl,--as-needed",
    ],
    opt_compile_flags = ["-O2"],
    target_libc = "conda",
    target_system_name = "conda",
    tool_paths = {name: ENV + "/bin/x86_64-conda-linux-gnu-" + tool for name, tool in TOOLS.items()},
    toolchain_identifier = "conda",
)

filegroup(name = "empty")

cc_toolchain(
    name = "cc",
    all_files = ":empty",
    compiler_files = ":empty",
    dwp_files = ":empty",
    linker_files = ":empty",
    objcopy_files = ":empty",
    strip_files = ":empty",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

cc_library(
    name = "absl",
    linkopts = ["-l" + lib for lib in ABSL_LIBS],
)

cc_library(
    name = "protobuf",
    defines = ["PROTOBUF_USE_DLLS"],
    linkopts = [
        "-lprotobuf",
        "-lutf8_validity",
    ],
    deps = [":absl"],
)

cc_library(
    name = "grpc",
    linkopts = [
        "-lgrpc++",
        "-lgrpc",
        "-lgpr",
    ],
    deps = [":protobuf"],
)

cc_library(
    name = "grpc_reflection",
    linkopts = ["-lgrpc++_reflection"],
    deps = [":grpc"],
)

cc_library(
    name = "gtest",
    testonly = True,
    linkopts = [
        "-lgmock",
        "-lgtest",
    ],
)

cc_library(
    name = "gtest_main",
    testonly = True,
    linkopts = ["-lgmock_main"],
    deps = [":gtest"],
)

cc_library(
    name = "highway",
    defines = ["HWY_SHARED_DEFINE"],
    linkopts = [
        "-lhwy_contrib",
        "-lhwy",
    ],
)

cc_library(
    name = "re2",
    linkopts = ["-lre2"],
    deps = [":absl"],
)

cc_library(
    name = "openssl",
    linkopts = [
        "-lssl",
        "-lcrypto",
    ],
)

# These four are header-only.
cc_library(name = "eigen")

cc_library(name = "cli11")

cc_library(name = "toml")

cc_library(
    name = "httplib",
    deps = [":openssl"],
)

# The CUDA headers alone, for code that must not link the libraries.
cc_library(name = "cuda_headers")

[
    cc_library(
        name = name,
        linkopts = ["-l" + lib],
    )
    for name, lib in {
        "crc32c": "crc32c",
        "cublaslt": "cublasLt",
        "cudart": "cudart",
        "cudnn": "cudnn",
        "giflib": "gif",
        "icu": "icuuc",
        "leveldb": "leveldb",
        "libzip": "zip",
        "nvrtc": "nvrtc",
        "onednn": "dnnl",
        "png": "png16",
        "snappy": "snappy",
        "turbojpeg": "turbojpeg",
        "zlib": "z",
    }.items()
]
