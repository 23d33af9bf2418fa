#pragma once

#include <chrono>

#include "core/runtime/session_state.h"

namespace berth {

// What a step, and the functions that it calls, need in order to run: the turn among the steps
// that share its variables, and then the device's. For one thread.
class StepTurn {
 public:
  // What a step lets go of while it does not use the device.
  enum class Reach : uint8_t { kDevice, kDeviceAndVariables };

  // Time spent waiting is added to `waited`, unless that is null. Unless it `lends`, Lend()
  // releases.
  StepTurn(SessionState& state, std::chrono::nanoseconds* waited, bool lends = true);
  StepTurn(const StepTurn&) = delete;
  StepTurn& operator=(const StepTurn&) = delete;
  ~StepTurn() { Release(Reach::kDeviceAndVariables); }

  // Fails only if `cancellation` does.
  absl::Status Acquire(const Cancellation& cancellation);
  void Release(Reach reach);

  // As Release(), but the step keeps its place if it is back soon, or if nobody asks meanwhile.
  void Lend(Reach reach);

  bool is_held() const { return device_.held; }

  // Counts the times that the step got the device. Others may have moved anything in between.
  int64_t count() const { return count_; }

  // Whether the step has had its share of time while others wait.
  bool ShouldYield(Reach reach) const {
    return device_.ShouldYield() || (reach != Reach::kDevice && variables_.ShouldYield());
  }

 private:
  struct Place {
    bool ShouldYield() const { return held && turn.ShouldYield(); }
    void Lend();
    bool Reclaim();  // Whether it is held then.
    void Release();

    DeviceTurn& turn;
    DeviceShare& share;
    bool held = false;
    DeviceTurn::Loan loan = 0;
  };

  SessionState& state_;
  std::chrono::nanoseconds* const waited_;
  const bool lends_;
  Place variables_;
  Place device_;
  int64_t count_ = 0;
};

}  // namespace berth
