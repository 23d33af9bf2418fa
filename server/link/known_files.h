#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/mutex.h"
#include "server/link/line.h"

namespace berth {

// The facts of the files that a program's datasets read, so that an epoch does not pay a round trip
// for each. They are checked all at once, ahead of time, and are trusted for a *lease*: one second,
// or 1 ms a file if that is more. Thread-safe.
class KnownFiles {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kMostFiles = 65'536;
  static constexpr size_t kMostPathBytes = 16 << 20;

  // `asked` is when the request that gave them went out.
  void Note(const std::string& path, const v1::FileFacts& facts, Clock::time_point asked);

  // Call it when the server has changed any file.
  void Doubt();

  // Facts that were true after `since`, and within the lease. It may wait for `line`.
  std::optional<v1::FileFacts> Find(const std::string& path, Clock::time_point since, Line& line);

 private:
  struct Entry {
    v1::FileFacts facts;
    Clock::time_point asked;
  };

  struct Check {
    std::vector<std::string> paths;
    Clock::time_point asked;
    Line::Answer answer;
  };

  void StartCheck(Line& line) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FinishCheck(MutexLock& lock) ABSL_NO_THREAD_SAFETY_ANALYSIS;  // It unlocks to wait.

  Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  size_t path_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point doubted_ ABSL_GUARDED_BY(mutex_);
  std::optional<Check> check_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
