#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>

#include "core/base/cancellation.h"
#include "core/base/mutex.h"

namespace berth {

// The threads on which a session works between its steps. Thread-safe.
class Background {
 public:
  // It should end at a point from which it can go on if `should_pause`, and at once if cancelled.
  using Work = std::function<void(const Cancellation& cancellation,
                                  const std::function<bool()>& should_pause)>;

  ~Background() { Close(); }

  // Drops the work if the session has kMostThreads, or the system has no thread to give.
  void Start(Work work);

  // Returns when no work runs. What does not pause within `patience` is cancelled.
  void Settle(std::chrono::milliseconds patience);

  // Cancels all work, waits for it, and takes no more.
  void Close();

 private:
  static constexpr size_t kMostThreads = 8;

  Mutex mutex_;
  std::list<std::future<void>> threads_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> is_pausing_ = false;
  std::atomic<bool> is_cancelling_ = false;
};

}  // namespace berth
