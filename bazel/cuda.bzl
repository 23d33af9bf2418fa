"""CUDA sources: compiled now with nvcc, or embedded as text for NVRTC."""

load("@conda//:env.bzl", "CUDA_MAJOR", "ENV")

# Machine code also runs on later cards of its major version, and PTX on every later card.
# CUDA 13 has dropped Pascal and Volta.
ARCHITECTURES = ([60, 70] if CUDA_MAJOR < 13 else []) + [75, 80, 90, 100, 120]

HOST_COMPILER = ENV + "/bin/x86_64-conda-linux-gnu-g++"

def _cuda_object_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".pic.o")
    headers = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps]

    # One pass of the front end serves all architectures, which makes this several times faster.
    virtual = "compute_%d" % ARCHITECTURES[0]
    targets = ["sm_%d" % number for number in ARCHITECTURES] + [virtual]
    ctx.actions.run(
        executable = ENV + "/bin/nvcc",
        arguments = [
            "-ccbin=" + HOST_COMPILER,
            "-std=c++20",
            "-O2",
            "-DNDEBUG",
            "-Xcompiler=-fPIC",
            "-I.",
            "-arch=" + virtual,
            "-code=" + ",".join(targets),
            "-c",
            ctx.file.src.path,
            "-o",
            output.path,
        ],
        inputs = depset([ctx.file.src], transitive = headers),
        outputs = [output],
        mnemonic = "Nvcc",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

cuda_object = rule(
    doc = "An object file for the `srcs` of a cc_library. It sees the headers of `deps`.",
    implementation = _cuda_object_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cu"], mandatory = True),
    },
)

def embedded_text(name, srcs):
    """A library of one file, NAME.inc, which holds `{"path", "text"},` for each of `srcs`."""
    native.genrule(
        name = name + "_inc",
        srcs = srcs,
        outs = [name + ".inc"],
        cmd = """for file in $(SRCS); do
            printf '{"%s", R"embedded(' "$$file" && cat "$$file" && echo ')embedded"},'
        done >$@""",
    )
    native.cc_library(name = name, textual_hdrs = [name + ".inc"])

def cuda_plugin(name, libraries, **kwargs):
    """The CUDA device as a plug-in, over NVIDIA's `libraries` or the simulator's."""
    script = "//core/device/cuda:plugin.lds"
    native.cc_binary(
        name = name,
        additional_linker_inputs = [script],
        linkopts = ["-Wl,-z,defs", "-Wl,--version-script=$(location %s)" % script],
        linkshared = True,
        visibility = ["//visibility:public"],
        deps = ["//core/device/cuda:cuda_device", libraries],
        **kwargs
    )
