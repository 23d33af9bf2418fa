#pragma once

#include <chrono>
#include <cstdint>

#include "core/base/mutex.h"

namespace berth {

// Counts the calls in progress on something, and tells for how long there has been none.
// Thread-safe.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  class Call {
   public:
    explicit Call(Activity& activity) : activity_(activity) { activity_.Change(1); }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { activity_.Change(-1); }

   private:
    Activity& activity_;
  };

  int64_t calls() const {
    const MutexLock lock(mutex_);
    return calls_;
  }

  Clock::duration Age() const { return Clock::now() - created_; }

  // Zero while a call is in progress.
  Clock::duration IdleTime() const {
    const MutexLock lock(mutex_);
    return calls_ > 0 ? Clock::duration::zero() : Clock::now() - last_change_;
  }

 private:
  void Change(int calls) {
    const MutexLock lock(mutex_);
    calls_ += calls;
    last_change_ = Clock::now();
  }

  const Clock::time_point created_ = Clock::now();

  mutable Mutex mutex_;
  int64_t calls_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point last_change_ ABSL_GUARDED_BY(mutex_) = created_;
};

}  // namespace berth
