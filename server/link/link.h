#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "core/base/mutex.h"
#include "server/link/file_cache.h"
#include "server/link/known_files.h"
#include "server/link/line.h"

namespace berth {

// The way to one program of one user. It outlasts the lines, which come and go. Thread-safe.
class Link {
 public:
  // For a program to open its line, or to open it again.
  static constexpr std::chrono::seconds kPatience{30};

  Link(std::string user, FileCache& cache) : user_(std::move(user)), cache_(cache) {}

  // Cuts the line that it had.
  void Attach(std::shared_ptr<Line> line);

  // Waits for a line that is not cut.
  absl::StatusOr<std::shared_ptr<Line>> Connect();

  // One request and its reply.
  absl::StatusOr<v1::LinkReply> Ask(v1::LinkRequest request);

  // The same for a request that changes nothing, which is repeated if the line breaks.
  absl::StatusOr<v1::LinkReply> Query(const v1::LinkRequest& request);

  FileCache::Bytes FindCached(const std::string& key) { return cache_.Find(user_, key); }
  void Cache(const std::string& key, FileCache::Bytes bytes) {
    cache_.Put(user_, key, std::move(bytes));
  }

  KnownFiles& known_files() { return known_files_; }
  std::mutex& files_mutex() { return files_mutex_; }

 private:
  const std::string user_;
  FileCache& cache_;
  KnownFiles known_files_;
  std::mutex files_mutex_;

  Mutex mutex_;
  std::condition_variable attached_;
  std::shared_ptr<Line> line_ ABSL_GUARDED_BY(mutex_);
};

// The links of a server, each for as long as a session or a line has it. Thread-safe.
class Links {
 public:
  static constexpr size_t kMaxNameBytes = 128;

  explicit Links(int64_t cache_bytes) : cache_(cache_bytes) {}

  // One user's name never reaches another's link.
  absl::StatusOr<std::shared_ptr<Link>> Of(const std::string& user, const std::string& name);

 private:
  FileCache cache_;
  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<Link>> links_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
