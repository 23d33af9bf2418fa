#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <optional>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/resources/datasets/dataset.h"

namespace berth {

// The state of a prefetch: its input, and what has been read from that ahead of time. Timing
// decides only how much that is. An iterator fills the one that ends its pipeline, and others stay
// empty.
class Prefetcher {
 public:
  Prefetcher(Cursor input, int64_t size) : input_(std::move(input)), size_(size) {}

  // These three are for any thread.
  std::optional<Pulled> TakeReady();
  bool WantsMore() const;
  void Abandon() { is_abandoned_ = true; }

  // The rest needs the iterator's turn.
  Pulled Next(Pull& pull);
  void ReadAhead(Pull& pull);
  void Keep(Archive& archive);

 private:
  struct Slot {
    Element element;
    absl::Status failure = absl::OkStatus();
    int64_t charged_bytes = 0;

    void Keep(Archive& archive) { archive(element, failure); }
  };

  // Quick elements may follow a slow one, as they do after a parallel map.
  static constexpr int kMostQuickReads = 64;

  Pulled Read(Pull& pull);
  void Charge(Slot& slot) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Cursor input_;
  const int64_t size_;
  std::atomic<bool> is_abandoned_ = false;

  mutable Mutex mutex_;
  std::deque<Slot> slots_ ABSL_GUARDED_BY(mutex_);
  int64_t largest_bytes_ ABSL_GUARDED_BY(mutex_) = 1;          // Of an element.
  int quick_reads_ ABSL_GUARDED_BY(mutex_) = kMostQuickReads;  // Since the last slow one.
  HostCharge charge_ ABSL_GUARDED_BY(mutex_){"a prefetch buffer", "Prefetch fewer elements."};
};

// Keeps up to `size` elements ready, if its input `may_work_ahead`.
Recipe Prefetched(const DatasetPtr& input, int64_t size, bool may_work_ahead);

// The dataset, with a prefetch at its end if it has one further up.
absl::StatusOr<DatasetPtr> WithPrefetchLast(const DatasetPtr& dataset);

}  // namespace berth
