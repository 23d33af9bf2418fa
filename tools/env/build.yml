# Everything that builds, tests and lints Berth. The Bazel package holds gRPC at 1.78;
# clang-22 brings the built-in headers that clang-tools lacks; cuDNN 9.17 keeps the headers
# no newer than the pip builds that a GPU machine may have.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
  - gxx_linux-64=15.3.0
  - sysroot_linux-64=2.34
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - onednn=3.13.4=threadpool_*
  - libhwy=1.4.0
  - gtest=1.17.0
  - gmock=1.17.0
  - cli11=2.7.2
  - cpp-httplib=0.43.2
  - tomlplusplus=3.3.0
  - openssl=3.6.5
  - leveldb=1.23
  - snappy=1.2.2
  - libcrc32c=1.1.2
  - zlib=1.3.2
  - libpng=1.6.59
  - libjpeg-turbo=3.2.0
  - giflib=6.1.3
  - libzip=1.12.1
  - icu=78.3
  - eigen=5.0.1
  - cuda-version=13.0
  - cuda-nvcc=13.0.88
  - cuda-cudart-dev=13.0.96
  - cuda-nvrtc-dev=13.0.88
  - libcublas-dev=13.1.0.3
  - libcudnn-dev=9.17.0.29
  - clang-tools=22.1.0
  - clang-22=22.1.0
  - buildifier=8.5.1
  - grpcurl=1.9.3
  - patchelf=0.19.2
