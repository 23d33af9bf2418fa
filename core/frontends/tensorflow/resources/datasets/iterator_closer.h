#pragma once

#include <memory>
#include <set>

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

 private:
  Mutex mutex_;
  std::set<std::weak_ptr<Iterator>, std::owner_less<>> iterators_ ABSL_GUARDED_BY(mutex_);
  size_t count_after_sweep_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace berth
