"""The conda environment named by BERTH_ENV, as a repository of a toolchain and libraries."""

def _conda_env_impl(ctx):
    env = ctx.getenv("BERTH_ENV")
    if not env:
        fail("BERTH_ENV is not set: build with tools/bazel, which provides the environment.")
    for tool in ["protoc", "grpc_cpp_plugin"]:
        ctx.symlink(env + "/bin/" + tool, "bin/" + tool)
    ctx.symlink(Label("//bazel:conda.BUILD"), "BUILD")

    # Bazel does not track system headers, so the list of packages goes into every command line.
    packages = sorted([f.basename for f in ctx.path(env + "/conda-meta").readdir(watch = "yes")])
    absl_libs = sorted([
        f.basename.removeprefix("lib").removesuffix(".so")
        for f in ctx.path(env + "/lib").readdir(watch = "no")
        if f.basename.startswith("libabsl_") and f.basename.endswith(".so")
    ])
    cuda = [name for name in packages if name.startswith("cuda-version-")][0]
    ctx.file("env.bzl", "ENV = %r\nENV_ID = %d\nABSL_LIBS = %r\nPRECOMPILED = %r\nCUDA_MAJOR = %s\n" % (
        env,
        abs(hash(" ".join([name for name in packages if name.endswith(".json")]))),
        absl_libs,
        ctx.getenv("BERTH_PRECOMPILED"),
        cuda.removeprefix("cuda-version-").split(".")[0],
    ))

conda_env = repository_rule(implementation = _conda_env_impl)
