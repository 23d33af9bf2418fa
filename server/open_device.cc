#include "server/open_device.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/device/cpu/cpu_device.h"
#include "core/device/plugin.h"

namespace berth {

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(std::string_view choice, bool allow_tf32,
                                                   const Log& log) {
  if (choice == "cpu") return CreateCpuDevice();
  CudaOptions options = {.allow_tf32 = allow_tf32};
  const bool numbered = choice.starts_with("cuda:") &&
                        absl::SimpleAtoi(absl::StripPrefix(choice, "cuda:"), &options.ordinal) &&
                        options.ordinal >= 0;
  if (!numbered && choice != "cuda" && choice != "auto") {
    return InvalidArgument("--device is \"", choice, "\", and must be auto, cpu, cuda or cuda:N");
  }
  absl::StatusOr<std::unique_ptr<Device>> gpu = LoadCudaDevice(options);
  if (gpu.ok()) return gpu;
  if (choice != "auto") return FailedPrecondition("no usable GPU: ", gpu.status().message());
  log(absl::StrCat("using the CPU, because there is no usable GPU: ", gpu.status().message()));
  return CreateCpuDevice();
}

}  // namespace berth
