#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/mutex.h"
#include "core/device/device.h"

namespace berth::cuda {

// What the device can do without, at a cost in speed.
enum class Facility : uint8_t { kCudnn, kCublasLt, kGraphs, kVirtualMemory };

enum class Cause : uint8_t {
  kDisabled,   // By BERTH_CUDA_DISABLE.
  kNoPlan,     // The library has nothing acceptable for the operation.
  kRefused,    // It failed at what it had offered, or the card lacks it.
  kUnsuited,   // The operation is beyond its limits, so it was not asked.
  kUnaligned,  // It has a plan for aligned operands only.
};

// Which facilities are switched off, and a count of each time that one was done without.
// Thread-safe.
class Fallbacks {
 public:
  using Log = std::function<void(std::string_view line)>;

  // Reads BERTH_CUDA_DISABLE. `log` may be null.
  static absl::StatusOr<std::unique_ptr<Fallbacks>> FromEnvironment(Log log);

  bool IsDisabled(Facility facility) const { return disabled_[static_cast<size_t>(facility)]; }

  // The first of each facility and cause is logged, with `subject`, which says what fell back.
  void Note(Facility facility, Cause cause, std::string_view subject);

  std::vector<Fallback> List() const;

 private:
  Log log_;
  std::bitset<4> disabled_;
  mutable Mutex mutex_;
  std::map<std::pair<Facility, Cause>, Fallback> noted_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth::cuda
