// The program behind check.py. It does one thing, and prints what it finds.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/device/cuda/path_cases.h"
#include "core/device/plugin.h"
#include "tools/gpu_check/replay.h"

namespace berth {
namespace {

constexpr std::string_view kUsage =
    "usage: checker (list | describe GPU | conform GPU CASE |\n"
    "                (replay | time) ADDRESS FILE FOLDER PRECISION TOKEN SLACK SECONDS)";

constexpr int kExitFailed = 1;
constexpr int kExitServerLost = 3;

std::string ListCases() {
  std::string names;
  for (const ConformanceCase& test : cuda::AllCases()) absl::StrAppend(&names, test.name, " ");
  return names;
}

absl::StatusOr<std::string> UseDevice(const std::vector<std::string>& words) {
  CudaOptions options = {.self_test = CudaOptions::SelfTest::kNever};
  if (!absl::SimpleAtoi(words[1], &options.ordinal)) return InvalidArgument(kUsage);
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, LoadCudaDevice(options));
  if (words[0] == "describe") return device->description().name;
  const std::vector<ConformanceCase> cases = cuda::AllCases();
  const auto test = std::ranges::find(cases, words.back(), &ConformanceCase::name);
  if (test == cases.end()) return NotFound("there is no case ", words.back());
  BERTH_RETURN_IF_ERROR(test->run(*device));
  return "";
}

absl::StatusOr<std::string> UseServer(const std::vector<std::string>& words) {
  ReplayOptions options = {words[1], words[2], words[3], words[4], words[5]};
  if (!absl::SimpleAtod(words[6], &options.slack) ||
      !absl::SimpleAtod(words[7], &options.seconds_for_a_call)) {
    return InvalidArgument(kUsage);
  }
  if (words[0] == "time") {
    BERTH_ASSIGN_OR_RETURN(const double milliseconds, TimeReplay(options));
    return absl::StrCat(milliseconds);
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> mismatches, Replay(options));
  if (mismatches.empty()) return "";
  return Internal(absl::StrJoin(mismatches, "\n"));
}

absl::StatusOr<std::string> Run(const std::vector<std::string>& words) {
  const std::string command = words.empty() ? "" : words[0];
  if (command == "list") return ListCases();
  if ((command == "describe" || command == "conform") && words.size() > 1) return UseDevice(words);
  if ((command == "replay" || command == "time") && words.size() == 8) return UseServer(words);
  return InvalidArgument(kUsage);
}

}  // namespace
}  // namespace berth

int main(int argc, char** argv) {
  const absl::StatusOr<std::string> result = berth::Run({argv + 1, argv + argc});
  absl::FPrintF(result.ok() ? stdout : stderr, "%s\n",
                result.ok() ? *result : result.status().message());
  const bool is_lost =
      absl::IsDeadlineExceeded(result.status()) || absl::IsUnavailable(result.status());
  std::fflush(nullptr);
  std::quick_exit(result.ok() ? 0 : is_lost ? berth::kExitServerLost : berth::kExitFailed);
}
