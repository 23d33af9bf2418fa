#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/runtime/local_session.h"

namespace berth {

// An engine's sessions and named states, and why the last sessions ended. Thread-safe.
// engine.h has the contracts of the functions that Engine has too.
class SessionTable {
 public:
  using Filter = std::function<bool(const SessionSummary&)>;

  explicit SessionTable(Machine& machine);

  // REQUIRES: `options.account` is set.
  absl::StatusOr<std::shared_ptr<Session>> Create(const SessionOptions& options);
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

  using SessionMap = std::map<std::string, std::shared_ptr<LocalSession>, std::less<>>;
  using StateKey = std::pair<const Account*, std::string>;

  std::vector<std::shared_ptr<SessionState>> DetachedStates() const;

  // These need the lock.
  absl::Status CheckRoomFor(const Account& account) const;
  absl::Status Missing(std::string_view handle, const Account* user);
  std::shared_ptr<LocalSession> Remove(SessionMap::iterator session, const absl::Status& reason);

  Machine& machine_;

  mutable std::mutex mutex_;
  SessionMap sessions_;
  std::map<StateKey, NamedState> named_states_;
  LruCache<std::string, Ending> endings_;
  int64_t sessions_created_ = 0;
};

}  // namespace berth
