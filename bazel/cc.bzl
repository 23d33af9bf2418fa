"""C++ test targets."""

def berth_test(name, srcs, deps, copts = [], data = [], **kwargs):
    """A GoogleTest binary. Its own sources are not optimized, which halves their compile time."""
    native.cc_test(
        name = name,
        srcs = srcs,
        deps = deps + ["@conda//:gtest_main"],
        copts = ["-O0"] + copts,
        data = data + ["//bazel:tsan.supp"],
        **kwargs
    )
