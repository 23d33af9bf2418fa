#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "absl/status/status.h"
#include "core/base/cancellation.h"

namespace berth {

// The right to use the device and to allocate on its heap. One thread has it at a time, and the
// others get it in the order in which they asked.
class DeviceTurn {
 public:
  // Waits for the turn. Fails, without it, only if `cancellation` does.
  absl::Status Acquire(const Cancellation& cancellation = {});
  void Release();

  // Whether somebody waits. A long step then releases the turn and asks again.
  bool contended() const { return contended_.load(std::memory_order_relaxed); }

  // Zero while somebody has the turn.
  std::chrono::steady_clock::duration IdleTime() const;

 private:
  struct Waiter {
    std::condition_variable wake;
    bool granted = false;
  };

  mutable std::mutex mutex_;
  bool taken_ = false;
  std::deque<Waiter*> waiters_;
  std::atomic<bool> contended_ = false;
  std::chrono::steady_clock::time_point released_at_;
};

}  // namespace berth
