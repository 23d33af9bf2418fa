#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/mutex.h"

namespace berth {

// A longer timeout is no timeout, and would overflow the clock.
inline constexpr std::chrono::milliseconds kLongestWait = std::chrono::years(10);

// Counts the calls that may take long, each of which has a thread, and ends them when the server
// stops. Calls that only look or close do not pass here, so they are answered under any load.
// Thread-safe.
class Gate {
  struct Leave {
    void operator()(Gate* gate) const;
    int* calls_of_user;
    std::string session;  // Empty unless the call has one, and came before the draining.
  };

 public:
  static constexpr int kMaxCalls = 1024;
  static constexpr int kMaxCallsOfUser = 256;
  static constexpr int kMaxIdleCalls = 256;

  // For a cancelled call, which may be stuck in sending to a client that does not read.
  static constexpr std::chrono::milliseconds kTimeToStop{500};

  // Held for the length of a call.
  using Pass = std::unique_ptr<Gate, Leave>;

  // Unavailable once draining has begun; ResourceExhausted beyond the limits. The nameless user of
  // a server without users has only that of the server.
  absl::StatusOr<Pass> Enter(const std::string& user);

  // The same for a call whose client will send it again to the next server. While draining it is
  // still let in if an earlier call of `session` runs, which may be waiting for it at a queue.
  absl::StatusOr<Pass> EnterResumable(const std::string& user, const std::string& session);

  // Keeps a call that was refused while draining until the process exits or `is_cancelled`, so that
  // its client does not use up its tries. Returns at once if too many wait already.
  void Outwait(absl::FunctionRef<bool()> is_cancelled);

  // Lets a call keep its thread while it waits for the client's next request, and returns what
  // `wait` does. False at once if too many wait already, or draining has begun.
  bool Idle(absl::FunctionRef<bool()> wait);

  // Lets no new call in, gives the others `grace` to finish, then cancels them.
  void Drain(std::chrono::milliseconds grace);

  // Unavailable once draining has begun.
  absl::Status CheckOpen() const;

  // Unavailable once draining has given up on the calls that are left.
  absl::Status CheckPatient() const { return cancelling_ ? CheckOpen() : absl::OkStatus(); }

 private:
  absl::StatusOr<Pass> Admit(const std::string& user, const std::string& session)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::condition_variable emptied_;
  int calls_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, int> calls_by_user_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, int> calls_by_session_ ABSL_GUARDED_BY(mutex_);
  std::atomic<int> outwaiting_calls_ = 0;
  std::atomic<int> idle_calls_ = 0;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> cancelling_ = false;
};

}  // namespace berth
