#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "core/base/mutex.h"

namespace berth {

// Recognizes a request that a client has sent again after its connection broke. Thread-safe.
class RequestIds {
 public:
  static constexpr size_t kRemembered = 100000;

  // Aborted if one of the last kRemembered requests had this session and id. An id of 0 is none.
  absl::Status Claim(std::string_view session, int64_t id);

 private:
  Mutex mutex_;
  absl::flat_hash_set<uint64_t> seen_ ABSL_GUARDED_BY(mutex_);
  std::deque<uint64_t> oldest_first_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
