#include "core/frontends/tensorflow/session/background.h"

#include <system_error>

namespace berth {

void Background::Start(Work work) {
  const MutexLock lock(mutex_);
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (is_closed_ || threads_.size() >= kMostThreads) return;
  const auto check = [this] {
    return is_closed_ || is_cancelling_ ? absl::CancelledError("the session stops")
                                        : absl::OkStatus();
  };
  try {
    threads_.push_back(
        std::async(std::launch::async, [this, check, work = std::move(work)]() mutable {
          // The future would keep what the work holds.
          std::exchange(work, nullptr)({.poll = check}, [this] { return is_pausing_.load(); });
        }));
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void Background::Settle(std::chrono::milliseconds patience) {
  const MutexLock lock(mutex_);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  is_pausing_ = true;
  for (const std::future<void>& thread : threads_) thread.wait_until(deadline);
  is_cancelling_ = true;
  threads_.clear();
  is_pausing_ = is_cancelling_ = false;
}

void Background::Close() {
  is_closed_ = true;
  Settle({});
}

}  // namespace berth
