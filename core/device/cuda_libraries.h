// Finds NVIDIA's libraries, which are too large to ship, where toolkits, conda and pip put them.
// Libraries are named as the plug-in links them: "libcudart.so.13". Once one is loaded, the dynamic
// linker uses it for every later request of that name.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace berth {

struct CudaLibrary {
  std::string name;
  std::string path;        // Empty if it is not loaded.
  void* handle = nullptr;  // For dlsym.
};

// Those of NVIDIA's libraries that the plug-in at `path` links.
std::vector<std::string> CudaLibrariesOf(const std::string& path);

// The directories of toolkits and of Python environments on this machine, the user's own first.
std::vector<std::string> UsualCudaPrefixes();

// Loads each of `names` that is not loaded yet from below one of `prefixes`. A prefix with more of
// them goes first, since cuDNN has one name for all versions of CUDA.
void LoadCudaLibrariesBelow(std::span<const std::string> prefixes,
                            std::span<const std::string> names);

// Loads each of `names` that the dynamic linker finds by itself.
void LoadCudaLibrariesOfSystem(std::span<const std::string> names);

// Where a library has been loaded from, if it has.
CudaLibrary LocateCudaLibrary(const std::string& name);

}  // namespace berth
