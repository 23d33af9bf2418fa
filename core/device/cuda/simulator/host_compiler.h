#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace berth::cuda::simulator {

// Compiles CUDA source for the host, or finds it on disk, and returns a handle of dlopen. The
// library exports a KernelEntry for each kernel. Thread-safe.
absl::StatusOr<void*> LoadOnHost(const std::string& source);

}  // namespace berth::cuda::simulator
