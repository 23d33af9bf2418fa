#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>

#include "absl/status/status.h"
#include "core/base/cancellation.h"
#include "core/base/mutex.h"

namespace berth {

// One user's claim on the device's time.
class DeviceShare {
 public:
  // REQUIRES: `weight` is positive.
  void set_weight(double weight) { weight_ = weight; }

  // For how long the user has had the device, the current turn apart.
  double used_seconds() const { return used_seconds_; }

 private:
  friend class DeviceTurn;

  std::atomic<double> weight_ = 1;
  std::atomic<double> used_seconds_ = 0;
  double virtual_seconds_ = 0;  // Time used, divided by the weight. Under the turn's lock.
};

// The right to use the device and to allocate on its heap. One thread has it at a time. It goes
// next to the share that has had the least time for its weight, and within a share to the thread
// that asked first.
class DeviceTurn {
 public:
  using Clock = std::chrono::steady_clock;
  using TimeSource = Clock::time_point (*)();

  // A holder is never asked to yield sooner.
  static constexpr std::chrono::milliseconds kTimeSlice{2};

  // How much of the time that a share has left unused it can claim later. This makes up for the
  // pauses between a client's steps, and is the longest that a newcomer keeps others waiting.
  static constexpr std::chrono::milliseconds kMostCredit{100};

  // For how long a waiter respects a loan.
  static constexpr std::chrono::milliseconds kLoanTime{1};

  using Loan = uint64_t;  // Never 0.

  explicit DeviceTurn(TimeSource now = Clock::now) : now_(now) {}

  // Waits for the turn. Fails, without it, only if `cancellation` does.
  absl::Status Acquire(DeviceShare& share, const Cancellation& cancellation = {});
  void Release();

  // For a holder that pauses: if the pause is long and somebody waits, the turn passes on.
  // Reclaim() tells whether it has stayed.
  Loan Lend();
  bool Reclaim(Loan loan);

  // For the holder: whether a waiter is due. A long step then releases the turn and asks again.
  bool ShouldYield() const { return contended_.load(std::memory_order_relaxed) && IsWaiterDue(); }

  // Zero while somebody has the turn.
  Clock::duration IdleTime() const;

 private:
  struct Waiter {
    DeviceShare& share;
    std::condition_variable wake = {};
    bool granted = false;
  };

  bool IsWaiterDue() const;

  void PassOn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remove(const std::deque<Waiter*>::const_iterator& waiter)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Charge(Clock::time_point now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::deque<Waiter*>::const_iterator NextWaiter() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const TimeSource now_;

  mutable Mutex mutex_;
  DeviceShare* holder_ ABSL_GUARDED_BY(mutex_) = nullptr;
  std::deque<Waiter*> waiters_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> contended_ = false;
  Clock::time_point changed_hands_ ABSL_GUARDED_BY(mutex_);
  Loan loan_ ABSL_GUARDED_BY(mutex_) = 0;
  Loan last_loan_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point loan_ends_ ABSL_GUARDED_BY(mutex_);
  mutable Clock::time_point charged_until_ ABSL_GUARDED_BY(mutex_);
  mutable double pace_ ABSL_GUARDED_BY(mutex_) =
      0;  // The least virtual time of those who want the device. Never falls.
};

}  // namespace berth
