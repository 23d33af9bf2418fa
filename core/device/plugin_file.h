// The CUDA plug-in as a file, before it is asked for a device.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/device/cuda_libraries.h"

namespace berth {

struct CudaPlugin {
  std::string path;
  std::vector<CudaLibrary> libraries;  // All that it links, found or not.
  absl::StatusOr<void*> handle;        // For dlsym.
};

// Fails only if there is no such file. Each of NVIDIA's libraries comes from OwnCudaPrefix(), or
// else from where the dynamic linker looks, or else from UsualCudaPrefixes().
absl::StatusOr<CudaPlugin> LoadCudaPlugin();

// The directory `cuda` beside Berth's `bin`. It need not exist.
std::string OwnCudaPrefix();

}  // namespace berth
