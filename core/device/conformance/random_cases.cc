#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum Random::Distribution;

absl::Status CheckStream(Device& device, Random::Distribution distribution, DType dtype,
                         Tolerance tolerance = {}) {
  // The counter carries into its high half after a few blocks.
  const Fill stream = [](DType /*dtype*/, uint64_t /*seed*/, int64_t index) {
    constexpr uint64_t kWords[] = {0x0123456789abcdef, ~uint64_t{0} - 20, 0x7fffffffffffffff};
    return kWords[index];
  };
  for (const int64_t size : {1, 7, 1024, 40003}) {
    const KernelSpec spec{
        Random{distribution}, {Dense(DType::kUint64, {3})}, {Dense(dtype, {size})}, 1};
    BERTH_RETURN_IF_ERROR(Check(device, {spec, {stream}, tolerance}));
  }
  return absl::OkStatus();
}

absl::Status Uniform(Device& device) {
  for (const DType dtype : kFloatTypes) BERTH_RETURN_IF_ERROR(CheckStream(device, kUniform, dtype));
  BERTH_RETURN_IF_ERROR(CheckStream(device, kBits, DType::kUint32));
  return CheckStream(device, kBits, DType::kUint64);
}

absl::Status Normal(Device& device) {
  for (const DType dtype : kFloatTypes) {
    for (const auto distribution : {kNormal, kTruncatedNormal}) {
      BERTH_RETURN_IF_ERROR(
          CheckStream(device, distribution, dtype, {.epsilons = 16, .magnitude = 1}));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ConformanceCase> RandomCases() {
  return {{"RandomUniform", Uniform}, {"RandomNormal", Normal}};
}

}  // namespace berth::conformance
