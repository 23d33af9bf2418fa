#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "core/base/mutex.h"

namespace berth {

class Archive;

// Recognizes a request of one session that its client has sent again, after a broken connection or
// a restart, so that no step is applied twice. An id of 0 is none. Thread-safe.
class RecentRequests {
 public:
  static constexpr size_t kRemembered = 4096;
  static constexpr size_t kRepliesKept = 32;
  static constexpr size_t kMostReplyBytes = 256 << 10;  // Together.

  // Aborted if it is one of the last kRemembered.
  absl::Status Claim(int64_t id);

  void NoteReply(int64_t id, std::string reply);

  // Nothing if the request is new or still running, or its reply has not been kept.
  std::optional<std::string> ReplyTo(int64_t id) const;

  void Keep(Archive& archive);

 private:
  mutable Mutex mutex_;
  absl::flat_hash_set<int64_t> seen_ ABSL_GUARDED_BY(mutex_);
  std::deque<int64_t> oldest_first_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::pair<int64_t, std::string>> replies_ ABSL_GUARDED_BY(mutex_);
  size_t reply_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace berth
