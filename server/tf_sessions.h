#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/runtime/session.h"
#include "server/access/users.h"
#include "server/recent_requests.h"

namespace berth {

// A step that a client names once and then runs by handle.
struct Callable {
  StepSignature signature;
  int64_t timeout_ms = 0;
  bool trace = false;

  void Keep(Archive& archive);
};

// What MasterService alone knows of a session. Thread-safe.
class TfSession {
 public:
  static constexpr int kMaxCallables = 10000;

  TfSession(std::string peer, int64_t timeout_ms, Caller bearer, bool is_resumable)
      : peer_(std::move(peer)),
        is_resumable_(is_resumable),
        timeout_ms_(timeout_ms),
        bearer_(std::move(bearer)) {}

  // If the token came inside CreateSession, where later calls have no place for it: whom the handle
  // alone stands for. Otherwise null.
  Caller bearer() const;
  void set_bearer(Caller bearer);

  // Whether it has a link, and so a client that is known to wait for the next server.
  bool is_resumable() const { return is_resumable_; }

  RecentRequests& requests() { return requests_; }

  // A step's own timeout, or else that of the session's config. 0 is none.
  int64_t TimeoutMs(int64_t step_timeout_ms) const {
    return step_timeout_ms > 0 ? step_timeout_ms : timeout_ms_;
  }

  void NoteContainers(const tensorflow::GraphDef& graph);

  // Whether this session was created over the connection `peer`, and its graph has state in one of
  // `containers`.
  bool IsResetBy(std::string_view peer, const std::vector<std::string>& containers) const;

  absl::StatusOr<int64_t> AddCallable(Callable callable);
  absl::StatusOr<std::shared_ptr<const Callable>> FindCallable(int64_t handle) const;
  void ReleaseCallable(int64_t handle);

  // All but the peer and the bearer. REQUIRES: no call uses it.
  void Keep(Archive& archive);

 private:
  const std::string peer_;
  const bool is_resumable_;
  int64_t timeout_ms_;
  RecentRequests requests_;

  mutable Mutex mutex_;
  Caller bearer_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_set<std::string> containers_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<int64_t, std::shared_ptr<const Callable>> callables_ ABSL_GUARDED_BY(mutex_);
  int64_t next_callable_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The TfSession of each session, forgotten some time after the session has gone. Thread-safe.
class TfSessions {
 public:
  std::shared_ptr<TfSession> Add(const std::shared_ptr<GraphSession>& session, std::string peer,
                                 int64_t timeout_ms, Caller bearer);

  // Also has an answer for a session that the Berth service created.
  std::shared_ptr<TfSession> Of(const std::shared_ptr<Session>& session);

  // Null unless it has been added, or asked for.
  std::shared_ptr<TfSession> Find(const std::string& handle);

 private:
  struct Entry {
    std::weak_ptr<Session> session;
    std::shared_ptr<TfSession> state;
  };

  std::shared_ptr<TfSession> Put(const std::shared_ptr<Session>& session,
                                 std::shared_ptr<TfSession> state)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
