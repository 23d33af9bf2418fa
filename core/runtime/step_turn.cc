#include "core/runtime/step_turn.h"

#include <utility>

namespace berth {

void StepTurn::Place::Lend() {
  if (ShouldYield()) return Release();
  if (std::exchange(held, false)) loan = turn.Lend();
}

bool StepTurn::Place::Reclaim() {
  if (loan != 0) held = turn.Reclaim(std::exchange(loan, 0));
  return held;
}

void StepTurn::Place::Release() {
  if (Reclaim()) turn.Release();
  held = false;
}

StepTurn::StepTurn(SessionState& state, std::chrono::nanoseconds* waited, bool lends)
    : state_(state),
      waited_(waited),
      lends_(lends),
      variables_{state.turn(), state.share()},
      device_{state.machine().turn(), state.account().share()} {}

absl::Status StepTurn::Acquire(const Cancellation& cancellation) {
  if (!variables_.Reclaim()) device_.Release();  // Or two steps could wait for each other.
  if (device_.Reclaim()) return absl::OkStatus();
  const auto start = std::chrono::steady_clock::now();
  absl::Status status;
  for (Place* place : {&variables_, &device_}) {
    if (place->held || !status.ok()) continue;
    status = place->turn.Acquire(place->share, cancellation);
    place->held = status.ok();
  }
  if (waited_ != nullptr) *waited_ += std::chrono::steady_clock::now() - start;
  BERTH_RETURN_IF_ERROR(status);
  ++count_;
  state_.machine().heap().BeginTurn(*state_.owner());
  return absl::OkStatus();
}

void StepTurn::Release(Reach reach) {
  device_.Release();
  if (reach != Reach::kDevice) variables_.Release();
}

void StepTurn::Lend(Reach reach) {
  if (!lends_) return Release(reach);
  device_.Lend();
  if (reach != Reach::kDevice) variables_.Lend();
}

}  // namespace berth
