#pragma once

#include <chrono>
#include <functional>

#include "absl/status/status.h"

namespace berth {

// Tells long work when to stop. The work polls Check() every few milliseconds.
struct Cancellation {
  using Clock = std::chrono::steady_clock;

  Clock::time_point deadline = Clock::time_point::max();

  // If set, returns the error with which the work should end, or OK. Called on the working thread.
  std::function<absl::Status()> poll = nullptr;

  absl::Status Check() const {
    if (deadline != Clock::time_point::max() && Clock::now() >= deadline) {
      return absl::DeadlineExceededError("the step did not finish within its timeout");
    }
    return poll ? poll() : absl::OkStatus();
  }
};

}  // namespace berth
