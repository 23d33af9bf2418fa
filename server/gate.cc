#include "server/gate.h"

#include "core/base/status.h"
#include "grpcpp/server_context.h"

namespace berth {
namespace {

// Longer timeouts are no timeouts, and would overflow the clock.
constexpr std::chrono::milliseconds kLongestTimeout = std::chrono::years(10);

}  // namespace

void Gate::Leave::operator()(Gate* gate) const {
  const std::lock_guard lock(gate->mutex_);
  if (--gate->calls_ == 0) gate->emptied_.notify_all();
}

absl::StatusOr<Gate::Pass> Gate::Enter() {
  const std::lock_guard lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckOpen());
  if (calls_ == kMaxCalls) {
    return ResourceExhausted("the server has ", kMaxCalls,
                             " calls running or waiting, which is its limit");
  }
  ++calls_;
  return Pass(this);
}

Cancellation Gate::CancellationFor(const grpc::ServerContext& context, int64_t timeout_ms) const {
  Cancellation cancellation;
  if (timeout_ms > 0 && timeout_ms < kLongestTimeout.count()) {
    cancellation.deadline = Cancellation::Clock::now() + std::chrono::milliseconds(timeout_ms);
  }
  cancellation.poll = [this, &context] {
    if (cancelling_) return CheckOpen();
    return context.IsCancelled() ? absl::CancelledError("the call was cancelled")
                                 : absl::OkStatus();
  };
  return cancellation;
}

void Gate::Drain(std::chrono::milliseconds grace) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  emptied_.wait_for(lock, std::min(grace, kLongestTimeout), [this] { return calls_ == 0; });
  cancelling_ = true;
}

absl::Status Gate::CheckOpen() const {
  return draining_ ? absl::UnavailableError("the server is shutting down") : absl::OkStatus();
}

}  // namespace berth
