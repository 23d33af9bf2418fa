#include "core/device/cuda/jit/compiler.h"

#include <nvrtc.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/device/cuda/driver/card.h"

namespace berth::cuda {
namespace {

absl::Status CheckNvrtc(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return Internal("NVRTC failed: ", nvrtcGetErrorString(result));
}

// In ascending order.
absl::StatusOr<std::vector<int>> SupportedArchitectures() {
  int count = 0;
  BERTH_RETURN_IF_ERROR(CheckNvrtc(nvrtcGetNumSupportedArchs(&count)));
  if (count == 0) return Internal("NVRTC supports no architecture");
  std::vector<int> architectures(count);
  BERTH_RETURN_IF_ERROR(CheckNvrtc(nvrtcGetSupportedArchs(architectures.data())));
  return architectures;
}

absl::StatusOr<std::string> Read(nvrtcProgram program, nvrtcResult get_size(nvrtcProgram, size_t*),
                                 nvrtcResult get(nvrtcProgram, char*)) {
  size_t size = 0;
  BERTH_RETURN_IF_ERROR(CheckNvrtc(get_size(program, &size)));
  std::string bytes(size, '\0');
  BERTH_RETURN_IF_ERROR(CheckNvrtc(get(program, bytes.data())));
  return bytes;
}

}  // namespace

absl::StatusOr<Compiler> Compiler::For(int architecture) {
  int major = 0;
  int minor = 0;
  BERTH_RETURN_IF_ERROR(CheckNvrtc(nvrtcVersion(&major, &minor)));
  BERTH_ASSIGN_OR_RETURN(const std::vector<int> supported, SupportedArchitectures());
  const auto newer = std::ranges::upper_bound(supported, architecture);
  if (newer == supported.begin()) {
    return FailedPrecondition("the GPU is too old: it has compute capability ",
                              CapabilityString(architecture), ", and CUDA ", major, ".", minor,
                              " starts at ", CapabilityString(supported.front()));
  }
  const int target = *(newer - 1);
  Compiler compiler;
  compiler.machine_code_ = target == architecture;
  compiler.options_ = {
      absl::StrCat("--gpu-architecture=", compiler.machine_code_ ? "sm_" : "compute_", target),
      "--std=c++17",
      "--device-as-default-execution-space",
      "--minimal",
      // A result must not depend on which operations were fused into one kernel.
      "--fmad=false",
      "--ptxas-options=--verbose",
  };
  compiler.identity_ =
      absl::StrCat("NVRTC ", major, ".", minor, " ", absl::StrJoin(compiler.options_, " "));
  return compiler;
}

absl::StatusOr<Compiler::Output> Compiler::Compile(const std::string& source) const {
  nvrtcProgram program = nullptr;
  BERTH_RETURN_IF_ERROR(
      CheckNvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr)));
  const absl::Cleanup destroy = [&] { nvrtcDestroyProgram(&program); };

  std::vector<const char*> options;
  options.reserve(options_.size());
  for (const std::string& option : options_) options.push_back(option.c_str());
  const nvrtcResult result =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

  Output output;
  BERTH_ASSIGN_OR_RETURN(output.log, Read(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  if (output.log.ends_with('\0')) output.log.pop_back();
  if (result != NVRTC_SUCCESS) {
    return Internal("NVRTC cannot compile a kernel (", nvrtcGetErrorString(result),
                    "): ", output.log);
  }
  BERTH_ASSIGN_OR_RETURN(output.image, machine_code_
                                           ? Read(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                           : Read(program, nvrtcGetPTXSize, nvrtcGetPTX));
  return output;
}

}  // namespace berth::cuda
