# Builds the CUDA plug-in, and nothing else, for Pascal and Volta cards: `--cuda 12` of tools/package
# and tools/gpu-check. nvcc 12.9 accepts no GCC after 14, and cuDNN 9.11 dropped those cards.
# The plug-in shares abseil and protobuf with the server, so their pins follow build.yml.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.34
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - cuda-version=12.9
  - cuda-nvcc=12.9.86
  - cuda-cudart-dev=12.9.79
  - cuda-nvrtc-dev=12.9.86
  - libcublas-dev=12.9.1.4
  - libcudnn-dev=9.10.2.21
