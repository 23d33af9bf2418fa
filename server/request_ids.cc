#include "server/request_ids.h"

#include "absl/hash/hash.h"
#include "core/base/status.h"

namespace berth {

absl::Status RequestIds::Claim(std::string_view session, int64_t id) {
  if (id == 0) return absl::OkStatus();
  const uint64_t key = absl::HashOf(session) ^ static_cast<uint64_t>(id);
  const MutexLock lock(mutex_);
  if (!seen_.insert(key).second) {
    return MakeError(absl::StatusCode::kAborted, "The same request was received twice (request_id ",
                     id, "), probably because the connection broke. It was not applied again.");
  }
  oldest_first_.push_back(key);
  if (oldest_first_.size() > kRemembered) {
    seen_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  return absl::OkStatus();
}

}  // namespace berth
