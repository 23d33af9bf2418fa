#include "server/link/line.h"

#include <utility>

#include "core/base/status.h"
#include "core/io/file_context.h"

namespace berth {

absl::Status Line::Broken() {
  return absl::UnknownError("the link to the client broke while the step was using it");
}

Line::Answer::~Answer() {
  if (line_ == nullptr) return;
  const MutexLock lock(line_->mutex_);
  line_->unsent_.erase(id_);
  line_->awaited_.erase(id_);
}

bool Line::Answer::is_ready() const {
  const MutexLock lock(line_->mutex_);
  return line_->is_cut_ || line_->awaited_.at(id_).has_value();
}

bool Line::Answer::is_lost() const {
  const MutexLock lock(line_->mutex_);
  return line_->is_cut_ && !line_->awaited_.at(id_).has_value();
}

absl::StatusOr<v1::LinkReply> Line::Answer::Await() {
  constexpr std::chrono::milliseconds kBetweenPolls(50);
  MutexLock lock(line_->mutex_);
  std::optional<v1::LinkReply>& reply = line_->awaited_.at(id_);
  while (!reply) {
    if (line_->is_cut_) return Broken();
    line_->has_reply_.wait_for(lock, kBetweenPolls);
    if (reply) break;
    lock.Unlock();
    BERTH_RETURN_IF_ERROR(FileContext::Current().CheckCancelled());
    lock.Relock();
  }
  if (reply->code() == 0) return *std::move(reply);
  return absl::Status(static_cast<absl::StatusCode>(reply->code()), reply->error());
}

int64_t Line::Send(v1::LinkRequest request) {
  request.set_id(++last_id_);
  if (!is_cut_) unsent_.emplace(last_id_, std::move(request));
  has_request_.notify_one();
  return last_id_;
}

Line::Answer Line::Ask(v1::LinkRequest request) {
  const MutexLock lock(mutex_);
  const int64_t id = Send(std::move(request));
  awaited_[id];
  return {shared_from_this(), id};
}

void Line::Tell(v1::LinkRequest request) {
  const MutexLock lock(mutex_);
  if (unsent_.size() < kMostUnsent) Send(std::move(request));
}

int64_t Line::NewFile() {
  const MutexLock lock(mutex_);
  return ++last_id_;
}

std::optional<v1::LinkRequest> Line::Next() {
  MutexLock lock(mutex_);
  while (unsent_.empty() && !is_cut_) has_request_.wait(lock);
  if (is_cut_) return std::nullopt;
  return std::move(unsent_.extract(unsent_.begin()).mapped());
}

void Line::Deliver(v1::LinkReply reply) {
  const MutexLock lock(mutex_);
  const auto awaited = awaited_.find(reply.id());
  if (awaited == awaited_.end() || awaited->second) return;
  awaited->second = std::move(reply);
  has_reply_.notify_all();
}

void Line::Cut() {
  const MutexLock lock(mutex_);
  is_cut_ = true;
  unsent_.clear();
  has_request_.notify_all();
  has_reply_.notify_all();
}

bool Line::is_cut() const {
  const MutexLock lock(mutex_);
  return is_cut_;
}

}  // namespace berth
