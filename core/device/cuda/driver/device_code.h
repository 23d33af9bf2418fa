#pragma once

// The two places where device code enters. The plug-in defines these functions in device_code.cu;
// the simulator, which cannot run that code, defines them beside its CUDA libraries.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <string>

namespace berth::cuda {

// Loads `image`, the machine code or PTX that NVRTC has made of `source`.
cudaError_t LoadImage(const std::string& image, const std::string& source, cudaLibrary_t* library);

// Two buffers each for `count` keys and their values. A sort goes back and forth between them.
struct SortBuffers {
  unsigned long long* keys[2];
  unsigned* values[2];
  int count;
  int current;  // Which of the two holds the pairs.
};

// Queues a stable sort by the low `bits` bits of the keys. If `scratch` is null, it only sets
// `scratch_bytes` to what that needs.
cudaError_t RadixSort(void* scratch, size_t& scratch_bytes, SortBuffers& buffers, int bits,
                      cudaStream_t stream);

}  // namespace berth::cuda
