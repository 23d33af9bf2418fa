# What tools/berth builds and runs.
filegroup(
    name = "programs",
    srcs = [
        "//client/cli:berth",
        "//core/device/cuda:libberth_cuda.so",
    ],
)
