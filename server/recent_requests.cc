#include "server/recent_requests.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ir/archive.h"

namespace berth {

absl::Status RecentRequests::Claim(int64_t id) {
  if (id == 0) return absl::OkStatus();
  const MutexLock lock(mutex_);
  if (!seen_.insert(id).second) {
    return MakeError(absl::StatusCode::kAborted, "The same request was received twice (request_id ",
                     id, "), probably because the connection broke. It was not applied again.");
  }
  oldest_first_.push_back(id);
  if (oldest_first_.size() > kRemembered) {
    seen_.erase(oldest_first_.front());
    oldest_first_.pop_front();
  }
  return absl::OkStatus();
}

void RecentRequests::NoteReply(int64_t id, std::string reply) {
  if (id == 0) return;
  const MutexLock lock(mutex_);
  reply_bytes_ += reply.size();
  replies_.emplace_back(id, std::move(reply));
  for (; replies_.size() > kRepliesKept || reply_bytes_ > kMostReplyBytes; replies_.pop_front()) {
    reply_bytes_ -= replies_.front().second.size();
  }
}

std::optional<std::string> RecentRequests::ReplyTo(int64_t id) const {
  const MutexLock lock(mutex_);
  const auto found = std::ranges::find(replies_, id, &std::pair<int64_t, std::string>::first);
  return found == replies_.end() ? std::nullopt : std::optional(found->second);
}

void RecentRequests::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  archive(oldest_first_, replies_);
  seen_ = {oldest_first_.begin(), oldest_first_.end()};
  reply_bytes_ = 0;
  for (const auto& [id, reply] : replies_) reply_bytes_ += reply.size();
}

}  // namespace berth
