#include "server/open_device.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/device/cpu/cpu_device.h"

namespace berth {

absl::StatusOr<std::optional<int>> CardOf(std::string_view choice) {
  if (choice == "cpu") return std::nullopt;
  if (choice == "cuda" || choice == "auto") return 0;
  if (int card = 0; choice.starts_with("cuda:") &&
                    absl::SimpleAtoi(absl::StripPrefix(choice, "cuda:"), &card) && card >= 0) {
    return card;
  }
  return InvalidArgument("--device is \"", choice, "\", and must be auto, cpu, cuda or cuda:N");
}

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(std::string_view choice, CudaOptions options) {
  BERTH_ASSIGN_OR_RETURN(const std::optional<int> card, CardOf(choice));
  if (!card) return CreateCpuDevice();
  options.ordinal = *card;
  absl::StatusOr<std::unique_ptr<Device>> gpu = LoadCudaDevice(options);
  if (gpu.ok()) return gpu;
  if (choice != "auto" || absl::IsDataLoss(gpu.status()) || absl::IsInvalidArgument(gpu.status())) {
    return FailedPrecondition("no usable GPU: ", gpu.status().message());
  }
  if (options.log) {
    options.log(
        absl::StrCat("using the CPU, because there is no usable GPU: ", gpu.status().message()));
  }
  return CreateCpuDevice();
}

}  // namespace berth
