#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/device/cuda/driver/stream.h"

namespace berth::cuda {

// Which device addresses a stream's recent work reads or writes, so that another stream can wait
// for just the work that is in its way. The work is divided into periods, each of which ends with
// an event. For one thread at a time.
class UseHistory {
 public:
  static absl::StatusOr<UseHistory> Create(const Stream& stream);

  // For work that has been queued, or will be before the next EndPeriod().
  void Note(const void* address, int64_t bytes) {
    Period& period = periods_[open_];
    const auto begin = reinterpret_cast<uintptr_t>(address);
    if (period.ranges.size() < kMostRanges) return period.ranges.push_back({begin, begin + bytes});
    period.ranges.back().Cover({begin, begin + bytes});
  }

  absl::Status EndPeriod();

  // An event after which no ended period uses these bytes. Null if none does.
  const Event* LastUseOf(const void* address, int64_t bytes) const;

  bool IsUsedInOpenPeriod(const void* address, int64_t bytes) const {
    return periods_[open_].Uses(address, bytes);
  }

  // Call when the stream has done all its work.
  void Clear();

 private:
  static constexpr size_t kPeriods = 16;
  static constexpr size_t kMostRanges = 256;  // The last then grows to cover the rest.

  struct Range {
    void Cover(const Range& other) {
      begin = std::min(begin, other.begin);
      end = std::max(end, other.end);
    }

    uintptr_t begin = 0;
    uintptr_t end = 0;
  };

  struct Period {
    bool Uses(const void* address, int64_t bytes) const;

    std::vector<Range> ranges;
    Event end;
  };

  explicit UseHistory(const Stream& stream) : stream_(&stream) {}

  const Stream* stream_;
  std::array<Period, kPeriods> periods_;  // A ring.
  size_t open_ = 0;
};

}  // namespace berth::cuda
