#pragma once

#include <memory>
#include <set>

#include "core/base/lru_cache.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/resources/datasets/iterator.h"

namespace berth {

// A dataset may capture the iterator that runs it, and the two would then keep each other alive.
// Only a session's store keeps this, so it ends with the session and parts them. Thread-safe.
class IteratorCloser : public Resource {
 public:
  static absl::StatusOr<std::shared_ptr<IteratorCloser>> Of(ResourceStore& store);

  IteratorCloser() : Resource("iterators") {}
  ~IteratorCloser() override;

  // Does not keep `iterator` alive.
  void Add(const std::shared_ptr<Iterator>& iterator);

  // An anonymous iterator has no other owner once the graph keeps only its handle. The last so many
  // that were used stay alive. Find() gives null for any other.
  static constexpr int64_t kMostHeld = 64;
  void Hold(const std::shared_ptr<Iterator>& iterator);
  std::shared_ptr<Iterator> Find(const std::string& handle);

 private:
  Mutex mutex_;
  LruCache<std::string, std::shared_ptr<Iterator>> held_ ABSL_GUARDED_BY(mutex_){kMostHeld};
  std::set<std::weak_ptr<Iterator>, std::owner_less<>> iterators_ ABSL_GUARDED_BY(mutex_);
  size_t count_after_sweep_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace berth
