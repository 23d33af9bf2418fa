#include "server/link/link.h"

#include "core/base/status.h"
#include "core/io/file_context.h"

namespace berth {

void Link::Attach(std::shared_ptr<Line> line) {
  const MutexLock lock(mutex_);
  if (line_ != nullptr) line_->Cut();
  line_ = std::move(line);
  attached_.notify_all();
}

absl::StatusOr<std::shared_ptr<Line>> Link::Connect() {
  constexpr std::chrono::milliseconds kBetweenPolls(50);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  MutexLock lock(mutex_);
  while (line_ == nullptr || line_->is_cut()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return MakeError(absl::StatusCode::kDeadlineExceeded,
                       "the step needs the client's files or code, and the client has had no link "
                       "to the server for ",
                       kPatience.count(), " seconds");
    }
    attached_.wait_for(lock, kBetweenPolls);
    lock.Unlock();
    BERTH_RETURN_IF_ERROR(FileContext::Current().CheckCancelled());
    lock.Relock();
  }
  return line_;
}

absl::StatusOr<v1::LinkReply> Link::Ask(v1::LinkRequest request) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Line> line, Connect());
  return line->Ask(std::move(request)).Await();
}

absl::StatusOr<v1::LinkReply> Link::Query(const v1::LinkRequest& request) {
  constexpr int kMostTries = 100;
  for (int tries = 1;; ++tries) {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Line> line, Connect());
    Line::Answer answer = line->Ask(request);
    absl::StatusOr<v1::LinkReply> reply = answer.Await();
    if (!answer.is_lost() || tries == kMostTries) return reply;
  }
}

absl::StatusOr<std::shared_ptr<Link>> Links::Of(const std::string& user, const std::string& name) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    return InvalidArgument("the name of a link has 1 to ", kMaxNameBytes, " bytes");
  }
  const MutexLock lock(mutex_);
  std::erase_if(links_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Link>& entry = links_[{user, name}];
  std::shared_ptr<Link> link = entry.lock();
  if (link == nullptr) entry = link = std::make_shared<Link>(user, cache_);
  return link;
}

}  // namespace berth
