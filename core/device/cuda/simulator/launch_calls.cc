// Loading and launching kernels, and CUB's sort.

#include <dlfcn.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/device/cuda/driver/device_code.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/cuda/simulator/grid_runner.h"
#include "core/device/cuda/simulator/host_compiler.h"
#include "core/device/cuda/simulator/machine.h"

namespace berth::cuda {
namespace simulator {
namespace {

constexpr size_t kMostParameterBytes = 32764;
constexpr size_t kSortScratchBytes = 1000;

// The arguments of a launch, as they were when it was queued.
using Arguments = std::vector<std::vector<std::byte>>;

// Lets the kernel reach what each pointer argument points to.
bool TranslatePointers(const AddressSpace& memory, const KernelEntry& kernel,
                       Arguments& arguments) {
  for (int i = 0; i < kernel.parameter_count; ++i) {
    if (kernel.parameter_bytes[i] != 0) continue;
    void*& pointer = *reinterpret_cast<void**>(arguments[i].data());
    if (pointer == nullptr || memory.IsPinned(pointer, 1)) continue;
    pointer = memory.Contents(pointer, 1);
    if (pointer == nullptr) return false;
  }
  return true;
}

cudaError_t Run(const AddressSpace& memory, const KernelEntry& kernel, unsigned blocks,
                unsigned block_threads, Arguments arguments) {
  if (!TranslatePointers(memory, kernel, arguments)) {
    return Refuse(cudaErrorIllegalAddress, "a kernel was given an address that is not mapped");
  }
  std::vector<void*> addresses;
  for (std::vector<std::byte>& argument : arguments) addresses.push_back(argument.data());
  switch (RunGrid(kernel, blocks, block_threads, addresses.data())) {
    case Outcome::kDone:
      return cudaSuccess;
    case Outcome::kMisaligned:
      return Refuse(cudaErrorMisalignedAddress, "a vector access is not aligned");
    case Outcome::kDivergentShuffle:
      return Refuse(cudaErrorLaunchFailure, "only part of a warp reached a shuffle");
    default:
      return Refuse(cudaErrorLaunchFailure, "only part of a block reached a barrier");
  }
}

cudaError_t Sort(const AddressSpace& memory, const SortBuffers& buffers, int result, int bits) {
  Uint64* keys[2];
  unsigned* values[2];
  for (int i = 0; i < 2; ++i) {
    keys[i] = reinterpret_cast<Uint64*>(memory.Contents(buffers.keys[i], 8L * buffers.count));
    values[i] = reinterpret_cast<unsigned*>(memory.Contents(buffers.values[i], 4L * buffers.count));
    if (keys[i] == nullptr || values[i] == nullptr) {
      return Refuse(cudaErrorIllegalAddress, "a sort was given an address that is not mapped");
    }
  }
  std::vector<std::pair<Uint64, unsigned>> pairs(buffers.count);
  for (int i = 0; i < buffers.count; ++i) {
    pairs[i] = {keys[buffers.current][i], values[buffers.current][i]};
  }
  std::ranges::stable_sort(pairs, {}, [&](const auto& pair) { return pair.first << (64 - bits); });
  for (int i = 0; i < buffers.count; ++i) {
    std::tie(keys[result][i], values[result][i]) = pairs[i];
    keys[1 - result][i] = values[1 - result][i] = ~0U;
  }
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = static_cast<cudaKernel_t>(dlsym(library, absl::StrCat(name, "_entry").c_str()));
  return *kernel != nullptr ? cudaSuccess : Refuse(cudaErrorSymbolNotFound, name);
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  const MachineLock machine;
  machine->RunAll();
  dlclose(library);
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** addresses,
                             size_t shared_bytes, cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  if (grid.x == 0 || grid.x > std::numeric_limits<int32_t>::max() || block.x == 0 ||
      block.x > kMaxBlockThreads || grid.y * grid.z * block.y * block.z != 1 || shared_bytes != 0) {
    return Refuse(cudaErrorInvalidConfiguration, "a launch is empty or exceeds its bounds");
  }
  const auto& kernel = *static_cast<const KernelEntry*>(function);
  Arguments arguments;
  size_t total_bytes = 0;
  for (int i = 0; i < kernel.parameter_count; ++i) {
    const size_t bytes = kernel.parameter_bytes[i] == 0 ? sizeof(void*) : kernel.parameter_bytes[i];
    const auto* first = static_cast<const std::byte*>(addresses[i]);
    arguments.emplace_back(first, first + bytes);
    total_bytes += bytes;
  }
  if (total_bytes > kMostParameterBytes) return Refuse(cudaErrorInvalidValue, "too many arguments");
  ++machine->counters.launches;
  machine->Enqueue([&memory = machine->memory, &kernel, blocks = grid.x, threads = block.x,
                    arguments = std::move(arguments)] {
    return Run(memory, kernel, blocks, threads, arguments);
  });
  return cudaSuccess;
}

}  // extern "C"

}  // namespace simulator

cudaError_t LoadImage(const std::string& image, const std::string& source, cudaLibrary_t* library) {
  if (!image.starts_with("\177ELF") && image.find(".entry") == std::string::npos) {
    return simulator::Refuse(cudaErrorInvalidKernelImage, "an image is neither a cubin nor PTX");
  }
  const absl::StatusOr<void*> handle = simulator::LoadOnHost(source);
  if (!handle.ok()) return simulator::Refuse(cudaErrorInvalidSource, handle.status().message());
  *library = static_cast<cudaLibrary_t>(*handle);
  simulator::MachineLock()->sources.push_back(source);
  return cudaSuccess;
}

cudaError_t RadixSort(void* scratch, size_t& scratch_bytes, SortBuffers& buffers, int bits,
                      cudaStream_t stream) {
  const simulator::MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  if (scratch == nullptr) {
    scratch_bytes = simulator::kSortScratchBytes;
    return cudaSuccess;
  }
  if (bits < 1 || bits > 64 || scratch_bytes < simulator::kSortScratchBytes ||
      machine->memory.Contents(scratch, simulator::kSortScratchBytes) == nullptr) {
    return simulator::Refuse(cudaErrorInvalidValue, "a sort lacks its bits or its scratch memory");
  }
  const int passes = (bits + 7) / 8;
  const int result = buffers.current ^ (passes % 2);
  machine->counters.launches += passes;
  machine->Enqueue([=, &memory = machine->memory, before = buffers] {
    return simulator::Sort(memory, before, result, bits);
  });
  buffers.current = result;
  return cudaSuccess;
}

}  // namespace berth::cuda
