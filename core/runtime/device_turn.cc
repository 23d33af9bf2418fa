#include "core/runtime/device_turn.h"

#include <algorithm>

namespace berth {
namespace {

double Seconds(DeviceTurn::Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

absl::Status DeviceTurn::Acquire(DeviceShare& share, const Cancellation& cancellation) {
  constexpr std::chrono::milliseconds kPollInterval(50);
  MutexLock lock(mutex_);
  const Clock::time_point now = now_();
  if (holder_ != nullptr) Charge(now);
  share.virtual_seconds_ =
      std::max(share.virtual_seconds_, pace_ - Seconds(kMostCredit) / share.weight_);
  if (holder_ == nullptr) {
    holder_ = &share;
    changed_hands_ = charged_until_ = now;
    return absl::OkStatus();
  }

  Waiter waiter{share};
  waiters_.push_back(&waiter);
  contended_ = true;
  for (Clock::time_point next_poll = Clock::now() + kPollInterval;;) {
    if (loan_ != 0 && now_() >= loan_ends_) PassOn();
    if (waiter.granted) return absl::OkStatus();
    // The first waiter looks out for a loan that ends, on behalf of all.
    waiter.wake.wait_for(lock, waiters_.front() == &waiter ? kLoanTime : kPollInterval);
    if (waiter.granted || Clock::now() < next_poll) continue;
    next_poll = Clock::now() + kPollInterval;
    lock.Unlock();
    absl::Status status = cancellation.Check();
    lock.Relock();
    if (!status.ok() && !waiter.granted) {
      Remove(std::ranges::find(waiters_, &waiter));
      return status;
    }
  }
}

void DeviceTurn::Release() {
  const MutexLock lock(mutex_);
  PassOn();
}

DeviceTurn::Loan DeviceTurn::Lend() {
  const MutexLock lock(mutex_);
  loan_ends_ = now_() + kLoanTime;
  return loan_ = ++last_loan_;
}

bool DeviceTurn::Reclaim(Loan loan) {
  const MutexLock lock(mutex_);
  if (loan != loan_) return false;
  Charge(now_());
  loan_ = 0;
  return true;
}

void DeviceTurn::PassOn() {
  changed_hands_ = now_();
  Charge(changed_hands_);
  loan_ = 0;
  if (waiters_.empty()) {
    holder_ = nullptr;
    return;
  }
  const auto next = NextWaiter();
  holder_ = &(*next)->share;
  (*next)->granted = true;
  (*next)->wake.notify_one();
  Remove(next);
}

void DeviceTurn::Remove(const std::deque<Waiter*>::const_iterator& waiter) {
  const bool was_first = waiter == waiters_.begin();
  waiters_.erase(waiter);
  contended_ = !waiters_.empty();
  if (was_first && !waiters_.empty()) waiters_.front()->wake.notify_one();
}

bool DeviceTurn::IsWaiterDue() const {
  const MutexLock lock(mutex_);
  const Clock::time_point now = now_();
  if (waiters_.empty() || now - changed_hands_ < kTimeSlice) return false;
  Charge(now);
  return (*NextWaiter())->share.virtual_seconds_ <= holder_->virtual_seconds_;
}

void DeviceTurn::Charge(Clock::time_point now) const {
  const double seconds =
      std::max(Seconds((loan_ == 0 ? now : std::min(now, loan_ends_)) - charged_until_), 0.0);
  charged_until_ = now;
  holder_->used_seconds_ = holder_->used_seconds_ + seconds;
  holder_->virtual_seconds_ += seconds / holder_->weight_;
  double least = holder_->virtual_seconds_;
  if (!waiters_.empty()) least = std::min(least, (*NextWaiter())->share.virtual_seconds_);
  pace_ = std::max(pace_, least);
}

std::deque<DeviceTurn::Waiter*>::const_iterator DeviceTurn::NextWaiter() const {
  return std::ranges::min_element(
      waiters_, {}, [](const Waiter* waiter) { return waiter->share.virtual_seconds_; });
}

DeviceTurn::Clock::duration DeviceTurn::IdleTime() const {
  const MutexLock lock(mutex_);
  return holder_ != nullptr ? Clock::duration::zero() : now_() - changed_hands_;
}

}  // namespace berth
