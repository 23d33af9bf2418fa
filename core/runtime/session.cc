#include "core/runtime/session.h"

#include <algorithm>

#include "core/runtime/session_state.h"

namespace berth {
namespace {

int64_t CapBytes(const Machine& machine, double fraction) {
  const auto limit = static_cast<double>(machine.heap().stats().limit_bytes);
  return std::max<int64_t>(1, static_cast<int64_t>(fraction * limit));
}

}  // namespace

Session::Session(const Seat& seat)
    : handle_(seat.handle),
      name_(seat.name),
      state_name_(seat.state->name()),
      account_(seat.options.account),
      owner_(seat.state->owner()),
      host_budget_(seat.state->host_budget()),
      state_(seat.state) {
  if (const double fraction = seat.options.memory_fraction; fraction > 0 && fraction < 1) {
    owner_->set_cap_bytes(CapBytes(seat.state->machine(), fraction));
  }
}

std::shared_ptr<SessionState> Session::state() const {
  const MutexLock lock(state_mutex_);
  return state_;
}

SessionSummary Session::Summarize() const {
  using std::chrono::floor;
  const std::shared_ptr<SessionState> open = state();
  return {.name = name_,
          .user = account_->name(),
          .state_name = state_name_,
          .memory_owner = owner_->name(),
          .nodes = nodes_,
          .steps = steps_,
          .running_steps = activity_.calls(),
          .memory_bytes = owner_->live_bytes(),
          .host_bytes = host_budget_->used(HostGood::kBytes),
          .age = floor<std::chrono::seconds>(activity_.Age()),
          .idle = floor<std::chrono::milliseconds>(activity_.IdleTime()),
          .waiting_for = open == nullptr ? "" : open->notes().waiting_for()};
}

void Session::Close(std::string_view message) {
  closing_ = absl::CancelledError(message);
  closed_ = true;
  Release();
  std::shared_ptr<SessionState> state;  // Freed last, and outside the lock.
  const MutexLock lock(state_mutex_);
  state = std::move(state_);
}

}  // namespace berth
