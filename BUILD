# Berth builds with tools/bazel, which provides the pinned toolchain.
