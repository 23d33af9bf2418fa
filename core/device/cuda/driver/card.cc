#include "core/device/cuda/driver/card.h"

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "core/device/cuda/driver/errors.h"

namespace berth::cuda {
namespace {

std::string VersionString(int version) {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

std::string VisibilityHint() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible == nullptr ? "" : absl::StrCat(" (CUDA_VISIBLE_DEVICES is \"", visible, "\")");
}

absl::StatusOr<int> CountCards() {
  int count = 0;
  const cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess) return count;
  if (result == cudaErrorNoDevice) return 0;
  if (result != cudaErrorInsufficientDriver) {
    return FailedPrecondition("the NVIDIA driver does not start: ", cudaGetErrorString(result));
  }
  int version = 0;
  cudaDriverGetVersion(&version);
  if (version == 0) return FailedPrecondition("there is no NVIDIA driver (libcuda.so.1)");
  return FailedPrecondition("the NVIDIA driver is too old: it supports CUDA ",
                            VersionString(version), ", and this build of Berth needs ",
                            VersionString(CUDART_VERSION));
}

}  // namespace

std::string CapabilityString(int architecture) {
  return absl::StrCat(architecture / 10, ".", architecture % 10);
}

absl::StatusOr<Card> FindCard(int ordinal) {
  BERTH_ASSIGN_OR_RETURN(const int count, CountCards());
  if (count == 0) return NotFound("the NVIDIA driver sees no GPU", VisibilityHint());
  if (ordinal < 0 || ordinal >= count) {
    return NotFound("there is no GPU ", ordinal, ": the NVIDIA driver sees ", count,
                    ", numbered from 0", VisibilityHint());
  }
  cudaDeviceProp properties{};
  BERTH_RETURN_IF_ERROR(Check(cudaGetDeviceProperties(&properties, ordinal), "describe the GPU"));
  return Card{
      .ordinal = ordinal,
      .name = properties.name,
      .uuid = absl::BytesToHexString({properties.uuid.bytes, sizeof(properties.uuid.bytes)}),
      .architecture = properties.major * 10 + properties.minor,
      .resident_threads =
          int64_t{properties.multiProcessorCount} * properties.maxThreadsPerMultiProcessor};
}

}  // namespace berth::cuda
