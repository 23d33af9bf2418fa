// The only file that nvcc compiles. CUB is slow to build, so all sorts share one instantiation.

#include <cub/device/device_radix_sort.cuh>

#include "core/device/cuda/driver/device_code.h"

namespace berth::cuda {

cudaError_t LoadImage(const std::string& image, const std::string& /*source*/,
                      cudaLibrary_t* library) {
  return cudaLibraryLoadData(library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
}

cudaError_t RadixSort(void* scratch, size_t& scratch_bytes, SortBuffers& buffers, int bits,
                      cudaStream_t stream) {
  const int current = buffers.current;
  cub::DoubleBuffer<unsigned long long> keys(buffers.keys[current], buffers.keys[1 - current]);
  cub::DoubleBuffer<unsigned> values(buffers.values[current], buffers.values[1 - current]);
  const cudaError_t result = cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, keys, values,
                                                             buffers.count, 0, bits, stream);
  buffers.current = current ^ keys.selector;
  return result;
}

}  // namespace berth::cuda
