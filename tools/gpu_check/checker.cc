// The program behind check.py. It does one thing, prints one line about it, and exits with 0 if it
// went well.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "core/device/cpu/cpu_device.h"
#include "core/device/cuda/path_cases.h"
#include "core/device/plugin.h"
#include "tools/gpu_check/replay.h"

namespace berth {
namespace {

constexpr std::string_view kUsage =
    "usage: checker GPU (list | describe | conform CASE... | replay FILE | time FILE)";

// As a fraction of the largest magnitude in each fetched tensor.
constexpr double kTolerance = 1e-3;

std::string ListCases() {
  std::string names;
  for (const ConformanceCase& test : cuda::AllCases()) absl::StrAppend(&names, test.name, " ");
  return names;
}

absl::StatusOr<std::string> Conform(Device& device, absl::Span<const std::string> names) {
  const std::vector<ConformanceCase> cases = cuda::AllCases();
  for (const std::string& name : names) {
    const auto test = std::ranges::find(cases, name, &ConformanceCase::name);
    if (test == cases.end()) return NotFound("there is no case ", name);
    BERTH_RETURN_IF_ERROR(test->run(device));
  }
  return "";
}

absl::StatusOr<std::string> CompareWithCpu(std::unique_ptr<Device> gpu, const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const Recording recording, ReadRecording(path));
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Device> cpu, CreateCpuDevice());
  BERTH_ASSIGN_OR_RETURN(const Fetched expected, Replay(recording, std::move(cpu)));
  BERTH_ASSIGN_OR_RETURN(const Fetched actual, Replay(recording, std::move(gpu)));
  BERTH_ASSIGN_OR_RETURN(const double error, Compare(actual, expected, kTolerance));
  return absl::StrFormat("%d tensors within %.0e of the CPU's", actual.size(), error);
}

// The median milliseconds of a training step over two seconds, after three steps of warming up.
absl::StatusOr<std::string> Time(std::unique_ptr<Device> gpu, const std::string& path) {
  using Clock = std::chrono::steady_clock;
  BERTH_ASSIGN_OR_RETURN(const Recording recording, ReadRecording(path));
  BERTH_ASSIGN_OR_RETURN(const Stage stage, Stage::Create(recording, std::move(gpu)));
  for (const int step : {0, 1, 1, 1}) {
    BERTH_RETURN_IF_ERROR(stage.session->Run(recording.steps[step]).status());
  }
  std::vector<std::chrono::duration<double, std::milli>> times;
  const Clock::time_point end = Clock::now() + std::chrono::seconds(2);
  while (times.size() < 3 || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    BERTH_RETURN_IF_ERROR(stage.session->Run(recording.steps[1]).status());
    times.emplace_back(Clock::now() - start);
  }
  std::ranges::sort(times);
  return absl::StrCat(times[times.size() / 2].count());
}

absl::StatusOr<std::string> Run(const std::vector<std::string>& arguments) {
  CudaOptions options;
  if (arguments.size() < 2 || !absl::SimpleAtoi(arguments[0], &options.ordinal)) {
    return InvalidArgument(kUsage);
  }
  const std::string& command = arguments[1];
  if (command == "list") return ListCases();
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Device> device, LoadCudaDevice(options));
  if (command == "describe") return device->description().name;
  if (command == "conform") return Conform(*device, absl::MakeSpan(arguments).subspan(2));
  if (command == "replay") return CompareWithCpu(std::move(device), arguments.back());
  if (command == "time") return Time(std::move(device), arguments.back());
  return InvalidArgument(kUsage);
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  const absl::StatusOr<std::string> result = berth::Run({argv + 1, argv + argc});
  if (result.ok()) {
    absl::PrintF("%s\n", *result);
  } else {
    absl::FPrintF(stderr, "%s\n", result.status().message());
  }
  return result.ok() ? 0 : 1;
}
