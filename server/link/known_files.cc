#include "server/link/known_files.h"

#include <algorithm>
#include <utility>

namespace berth {

void KnownFiles::Note(const std::string& path, const v1::FileFacts& facts,
                      Clock::time_point asked) {
  const MutexLock lock(mutex_);
  if (!entries_.contains(path)) {
    if (entries_.size() == kMostFiles || path_bytes_ + path.size() > kMostPathBytes) return;
    path_bytes_ += path.size();
  }
  entries_[path] = {facts, asked};
}

void KnownFiles::Doubt() {
  const MutexLock lock(mutex_);
  doubted_ = Clock::now();
}

std::optional<v1::FileFacts> KnownFiles::Find(const std::string& path, Clock::time_point since,
                                              Line& line) {
  MutexLock lock(mutex_);
  const auto found = entries_.find(path);
  if (found == entries_.end()) return std::nullopt;
  const Entry& entry = found->second;  // Entries are never removed.
  const Clock::duration lease = std::chrono::milliseconds(std::max<size_t>(1000, entries_.size()));
  const Clock::time_point now = Clock::now();
  const Clock::time_point earliest = std::max({since, doubted_, now - lease});
  if (check_ && check_->answer.is_ready()) FinishCheck(lock);
  if (entry.asked < earliest) {
    if (!check_ || check_->asked < earliest) StartCheck(line);
    FinishCheck(lock);
  } else if (!check_ && now - entry.asked > lease / 2) {
    StartCheck(line);
  }
  const bool is_good = entry.asked >= earliest && entry.facts.is_settled();
  return is_good ? std::optional(entry.facts) : std::nullopt;
}

void KnownFiles::StartCheck(Line& line) {
  v1::LinkRequest request;
  request.set_kind(v1::LinkRequest::STAT);
  for (const auto& [path, entry] : entries_) request.add_paths(path);
  std::vector<std::string> paths(request.paths().begin(), request.paths().end());
  const Clock::time_point asked = Clock::now();
  check_.emplace(std::move(paths), asked, line.Ask(std::move(request)));
}

void KnownFiles::FinishCheck(MutexLock& lock) {
  if (!check_) return;
  Check check = *std::move(check_);
  check_.reset();
  lock.Unlock();
  const absl::StatusOr<v1::LinkReply> reply = check.answer.Await();
  lock.Relock();
  if (!reply.ok() || reply->files_size() != std::ssize(check.paths)) return;
  for (int i = 0; i < reply->files_size(); ++i) {
    Entry& entry = entries_[check.paths[i]];
    if (entry.asked > check.asked) continue;
    // A file that has changed is left for an open of its own, which checks the new facts.
    if (reply->files(i).stamp() != entry.facts.stamp()) entry.facts.Clear();
    entry.asked = check.asked;
  }
}

}  // namespace berth
