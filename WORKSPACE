workspace(name = "berth")

load("//bazel:repos.bzl", "conda_env")

# The compiler and every library come from the environment of tools/env/build.yml.
conda_env(name = "conda")

register_toolchains("@conda//:toolchain")
