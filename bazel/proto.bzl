"""C++ code from .proto files, with the environment's protoc."""

def cc_proto(name, src, deps = [], grpc = False, **kwargs):
    """A cc_library of the messages in one .proto file.

    Args:
      name: the library's name.
      src: the .proto file.
      deps: the cc_proto targets of the files that `src` imports, each written with a colon.
      grpc: whether to generate the file's services too, in <stem>.grpc.pb.h.
      **kwargs: passed on to cc_library.
    """
    stem = src.removesuffix(".proto")
    stems = [stem + ".pb"] + ([stem + ".grpc.pb"] if grpc else [])
    command = "$(execpath @conda//:bin/protoc) -I. --cpp_out=$(BINDIR) "
    if grpc:
        command += "--grpc_out=$(BINDIR) "
        command += "--plugin=protoc-gen-grpc=$(execpath @conda//:bin/grpc_cpp_plugin) "

    native.filegroup(
        name = name + "_srcs",
        srcs = [src] + [dep + "_srcs" for dep in deps],
    )
    native.genrule(
        name = name + "_generate",
        srcs = [name + "_srcs"],
        outs = [s + extension for s in stems for extension in [".h", ".cc"]],
        cmd = command + native.package_name() + "/" + src,
        tools = ["@conda//:bin/protoc", "@conda//:bin/grpc_cpp_plugin"],
    )
    native.cc_library(
        name = name,
        srcs = [s + ".cc" for s in stems],
        hdrs = [s + ".h" for s in stems],
        # Parsing is driven by tables in libprotobuf, so -O2 buys nothing here but compile time.
        copts = ["-O1"],
        deps = deps + ["@conda//:grpc" if grpc else "@conda//:protobuf"],
        **kwargs
    )
