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

namespace berth {

// A step that a client names once and then runs by handle.
struct Callable {
  StepSignature signature;
  int64_t timeout_ms = 0;
  bool trace = false;
};

// What MasterService alone knows of a session. Thread-safe.
class TfSession {
 public:
  static constexpr int kMaxCallables = 10000;

  TfSession(std::string peer, int64_t timeout_ms, Caller bearer)
      : peer_(std::move(peer)), timeout_ms_(timeout_ms), bearer_(std::move(bearer)) {}

  // If the token came inside CreateSession, where later calls have no place for it: whom the handle
  // alone stands for. Otherwise null.
  const Caller& bearer() const { return bearer_; }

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

 private:
  const std::string peer_;
  const int64_t timeout_ms_;
  const Caller bearer_;

  mutable Mutex mutex_;
  absl::flat_hash_set<std::string> containers_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<int64_t, std::shared_ptr<const Callable>> callables_ ABSL_GUARDED_BY(mutex_);
  int64_t next_callable_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The TfSession of each session, forgotten some time after the session has gone. Thread-safe.
class TfSessions {
 public:
  std::shared_ptr<TfSession> Add(const std::shared_ptr<Session>& session, std::string peer,
                                 int64_t timeout_ms, Caller bearer);

  // Also has an answer for a session that the Berth service created.
  std::shared_ptr<TfSession> Of(const std::shared_ptr<Session>& session);

 private:
  struct Entry {
    std::weak_ptr<Session> session;
    std::shared_ptr<TfSession> state;
  };

  // Needs the lock.
  std::shared_ptr<TfSession> Put(const std::shared_ptr<Session>& session,
                                 std::shared_ptr<TfSession> state);

  Mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
