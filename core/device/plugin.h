#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/device/device.h"

namespace berth {

struct CudaOptions {
  // Among the cards that CUDA_VISIBLE_DEVICES leaves.
  int ordinal = 0;

  // Lets float32 matrix products and convolutions round their inputs to 10 bits of mantissa.
  bool allow_tf32 = false;

  // When to compare each primitive with the reference before the device is used. That takes
  // seconds.
  enum class SelfTest : uint8_t { kOnceForEachSetup, kAlways, kNever };
  SelfTest self_test = SelfTest::kOnceForEachSetup;

  // Receives a line for the self-test, and for each new kind of fallback. May be null.
  std::function<void(std::string_view line)> log = nullptr;
};

// Opens a GPU through libberth_cuda.so, a plug-in, so that Berth also starts where CUDA is absent.
// The plug-in is the file that the environment variable BERTH_CUDA_PLUGIN names, or else lies
// beside the running binary, in ../lib, or where Bazel builds it.
//
// An error names what is missing: the plug-in, a CUDA library, a recent driver or a recent card. It
// is DataLoss if the self-test finds a wrong result.
absl::StatusOr<std::unique_ptr<Device>> LoadCudaDevice(const CudaOptions& options);

// The one function that the plug-in exports. It passes C++ types, so the plug-in and the binary
// must come from one build.
extern "C" void BerthOpenCudaDevice(const CudaOptions& options,
                                    absl::StatusOr<std::unique_ptr<Device>>& device);

}  // namespace berth
