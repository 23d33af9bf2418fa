#include "core/device/cuda/driver/use_history.h"

#include <limits>

namespace berth::cuda {

absl::StatusOr<UseHistory> UseHistory::Create(const Stream& stream) {
  UseHistory history(stream);
  for (Period& period : history.periods_) {
    BERTH_ASSIGN_OR_RETURN(period.end, stream.CreateEvent());
  }
  return history;
}

absl::Status UseHistory::EndPeriod() {
  if (periods_[open_].ranges.empty()) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(stream_->Record(periods_[open_].end));
  open_ = (open_ + 1) % kPeriods;
  if (periods_[open_].ranges.empty()) return absl::OkStatus();
  // The oldest period is forgotten, so the next oldest stands for any address.
  periods_[open_].ranges.clear();
  periods_[(open_ + 1) % kPeriods].ranges = {{0, std::numeric_limits<uintptr_t>::max()}};
  return absl::OkStatus();
}

bool UseHistory::Period::Uses(const void* address, int64_t bytes) const {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  return std::ranges::any_of(
      ranges, [&](const Range& used) { return used.begin < begin + bytes && begin < used.end; });
}

const Event* UseHistory::LastUseOf(const void* address, int64_t bytes) const {
  for (size_t age = 1; age < kPeriods; ++age) {
    const Period& period = periods_[(open_ + kPeriods - age) % kPeriods];
    if (period.Uses(address, bytes)) return &period.end;
  }
  return nullptr;
}

void UseHistory::Clear() {
  for (Period& period : periods_) period.ranges.clear();
}

}  // namespace berth::cuda
