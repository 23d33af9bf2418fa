#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/base/mutex.h"
#include "core/runtime/engine.h"
#include "core/runtime/session.h"
#include "core/runtime/session_state.h"

namespace berth {

// An engine's sessions and named states, and why the last sessions ended. Thread-safe.
// engine.h has the contracts of the functions that Engine has too.
class SessionTable {
 public:
  using Filter = std::function<bool(const SessionSummary&)>;

  explicit SessionTable(Machine& machine);

  // REQUIRES: `options.account` is set.
  absl::StatusOr<std::shared_ptr<Session>> Create(const SessionOptions& options,
                                                  Engine::SessionFactory make);
  absl::StatusOr<std::shared_ptr<Session>> Find(std::string_view handle, const Account* user);
  absl::Status Close(std::string_view handle);

  std::vector<std::shared_ptr<Session>> Sessions() const;
  std::vector<SessionSummary> Summarize() const;
  std::vector<SessionSummary> End(const Filter& chosen, const absl::Status& reason);

  // Private and named, once each.
  std::vector<std::shared_ptr<SessionState>> States() const;

 private:
  struct NamedState {
    std::shared_ptr<SessionState> state;
    int sessions = 0;
  };

  struct Ending {
    std::string user;
    absl::Status reason;
  };

  using SessionMap = std::map<std::string, std::shared_ptr<Session>, std::less<>>;
  using StateKey = std::pair<const Account*, std::string>;

  std::vector<std::shared_ptr<SessionState>> DetachedStates() const;

  absl::Status CheckRoomFor(const Account& account) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Missing(std::string_view handle, const Account* user)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<Session> Remove(SessionMap::iterator session, const absl::Status& reason)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Machine& machine_;

  mutable Mutex mutex_;
  SessionMap sessions_ ABSL_GUARDED_BY(mutex_);
  std::map<StateKey, NamedState> named_states_ ABSL_GUARDED_BY(mutex_);
  LruCache<std::string, Ending> endings_ ABSL_GUARDED_BY(mutex_);
  int64_t sessions_created_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace berth
