#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "core/base/lru_cache.h"
#include "core/base/mutex.h"

namespace berth {

// What has been read of clients' files, for all users within one bound. An entry is found only by
// the user who put it there. Thread-safe.
class FileCache {
 public:
  using Bytes = std::shared_ptr<const std::string>;

  explicit FileCache(int64_t limit_bytes) : is_on_(limit_bytes > 0), entries_(limit_bytes) {}

  // Null if absent.
  Bytes Find(const std::string& user, const std::string& key) {
    const MutexLock lock(mutex_);
    const Bytes* found = entries_.Find({user, key});
    return found == nullptr ? nullptr : *found;
  }

  void Put(const std::string& user, const std::string& key, Bytes bytes) {
    constexpr size_t kOverheadBytes = 256;
    const auto weight = static_cast<int64_t>(kOverheadBytes + key.size() + bytes->size());
    const MutexLock lock(mutex_);
    if (is_on_) entries_.Put({user, key}, std::move(bytes), weight);
  }

 private:
  const bool is_on_;
  Mutex mutex_;
  LruCache<std::pair<std::string, std::string>, Bytes> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
