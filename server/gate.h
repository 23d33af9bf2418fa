#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"

namespace grpc {
class ServerContext;
}

namespace berth {

// Counts the calls that may take long, each of which has a thread, and ends them when the server
// stops. Calls that only look or close do not pass here, so they are answered under any load.
// Thread-safe.
class Gate {
  struct Leave {
    void operator()(Gate* gate) const;
  };

 public:
  static constexpr int kMaxCalls = 1024;

  // Held for the length of a call.
  using Pass = std::unique_ptr<Gate, Leave>;

  // Unavailable once draining has begun; ResourceExhausted beyond kMaxCalls.
  absl::StatusOr<Pass> Enter();

  // Stops a step when its client cancels or goes away, after `timeout_ms` if that is positive, or
  // when draining gives up on it.
  Cancellation CancellationFor(const grpc::ServerContext& context, int64_t timeout_ms) const;

  // Lets no new call in, gives the others `grace` to finish, then cancels them.
  void Drain(std::chrono::milliseconds grace);

  // Unavailable once draining has begun.
  absl::Status CheckOpen() const;

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  int calls_ = 0;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> cancelling_ = false;
};

}  // namespace berth
