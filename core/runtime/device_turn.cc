#include "core/runtime/device_turn.h"

#include <utility>

namespace berth {

absl::Status DeviceTurn::Acquire(const Cancellation& cancellation) {
  constexpr std::chrono::milliseconds kPollInterval(50);
  std::unique_lock lock(mutex_);
  if (!std::exchange(taken_, true)) return absl::OkStatus();

  Waiter waiter;
  waiters_.push_back(&waiter);
  contended_ = true;
  while (!waiter.wake.wait_for(lock, kPollInterval, [&] { return waiter.granted; })) {
    lock.unlock();
    absl::Status status = cancellation.Check();
    lock.lock();
    if (!status.ok() && !waiter.granted) {
      std::erase(waiters_, &waiter);
      contended_ = !waiters_.empty();
      return status;
    }
  }
  return absl::OkStatus();
}

void DeviceTurn::Release() {
  const std::lock_guard lock(mutex_);
  if (waiters_.empty()) {
    taken_ = false;
    released_at_ = std::chrono::steady_clock::now();
    return;
  }
  waiters_.front()->granted = true;
  waiters_.front()->wake.notify_one();
  waiters_.pop_front();
  contended_ = !waiters_.empty();
}

std::chrono::steady_clock::duration DeviceTurn::IdleTime() const {
  const std::lock_guard lock(mutex_);
  return taken_ ? std::chrono::steady_clock::duration::zero()
                : std::chrono::steady_clock::now() - released_at_;
}

}  // namespace berth
