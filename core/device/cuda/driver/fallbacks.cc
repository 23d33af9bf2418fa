#include "core/device/cuda/driver/fallbacks.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace berth::cuda {
namespace {

// In the order of their enums.
constexpr std::array<std::string_view, 4> kFacilityNames = {"cudnn", "cublaslt", "graphs", "vmm"};
constexpr std::array<std::string_view, 5> kCauseNames = {"disabled", "no_plan", "refused",
                                                         "unsuited", "unaligned"};

}  // namespace

absl::StatusOr<std::unique_ptr<Fallbacks>> Fallbacks::FromEnvironment(Log log) {
  auto fallbacks = std::make_unique<Fallbacks>();
  fallbacks->log_ = std::move(log);
  for (const std::string_view name :
       absl::StrSplit(absl::NullSafeStringView(std::getenv("BERTH_CUDA_DISABLE")),
                      absl::ByAnyChar(", "), absl::SkipEmpty())) {
    const auto* found = std::ranges::find(kFacilityNames, name);
    if (found == kFacilityNames.end()) {
      return InvalidArgument("BERTH_CUDA_DISABLE names \"", name, "\", which is none of ",
                             absl::StrJoin(kFacilityNames, ", "));
    }
    fallbacks->disabled_.set(found - kFacilityNames.begin());
  }
  return fallbacks;
}

void Fallbacks::Note(Facility facility, Cause cause, std::string_view subject) {
  MutexLock lock(mutex_);
  Fallback& noted = noted_[{facility, cause}];
  if (noted.count++ > 0) return;
  noted.facility = kFacilityNames[static_cast<size_t>(facility)];
  noted.reason = kCauseNames[static_cast<size_t>(cause)];
  noted.first = subject;
  const std::string line = noted.ToString();
  lock.Unlock();
  if (log_) log_(line);
}

std::vector<Fallback> Fallbacks::List() const {
  const MutexLock lock(mutex_);
  std::vector<Fallback> list;
  list.reserve(noted_.size());
  for (const auto& [key, noted] : noted_) list.push_back(noted);
  return list;
}

}  // namespace berth::cuda
