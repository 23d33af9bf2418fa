#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/base/log.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/frontends/torch/tensor_session.h"
#include "server/access/users.h"
#include "server/link/link.h"
#include "server/saving/key_holds.h"
#include "server/saving/state_directory.h"
#include "server/tf_sessions.h"

namespace berth {

// Opens sessions, and moves them and named states between the engine and the state directory.
//
// Each is in one of the two: its file is complete before it leaves the engine, and is removed
// before its first step after coming back. So a crash can lose a session, but never bring back an
// older one. Thread-safe, but only one thread may save.
class SessionKeeper {
 public:
  using WorkingDirectory = std::function<absl::StatusOr<std::string>()>;

  static constexpr std::chrono::days kKeptFor{30};

  // While it lives, the session stays in the engine.
  struct Held {
    std::unique_ptr<KeyHolds::Hold> hold;
    std::shared_ptr<Session> session;
  };

  SessionKeeper(Engine& engine, const OpTable& ops, Users& users, Links& links,
                TfSessions& tf_sessions, const Log& log)
      : engine_(engine),
        ops_(ops),
        users_(users),
        links_(links),
        tf_sessions_(tf_sessions),
        log_(log),
        directory_(log) {}

  StateDirectory& directory() { return directory_; }
  const StateDirectory& directory() const { return directory_; }

  // An empty GraphSession. If its named state is saved, that comes back.
  absl::StatusOr<Held> Open(SessionOptions options);

  // One of the account's. If it has to come back, it does so as a TensorSession if `has_tensors`,
  // and its relative paths start at `directory()`.
  absl::StatusOr<Held> Find(const std::shared_ptr<Account>& account, const std::string& handle,
                            absl::FunctionRef<WorkingDirectory()> directory, bool has_tensors);

  // Gives what it was.
  absl::StatusOr<SessionSummary> Close(const Account& account, const std::string& handle);

  // For whom the handle alone stands. Null if for nobody.
  absl::StatusOr<Caller> BearerOf(const std::string& handle);

  // Saves what has been idle for longer. Without a state directory, ends it. What cannot be saved
  // stays. Also removes sessions that have been saved for longer than kKeptFor.
  void SaveIdle(std::chrono::milliseconds timeout);

  // Before the server exits. What cannot be saved leaves a note for its client.
  void SaveAll();

 private:
  using Clock = std::chrono::steady_clock;

  absl::StatusOr<std::shared_ptr<GraphSession>> Create(SessionOptions options);
  absl::StatusOr<std::shared_ptr<Session>> BringBack(SessionOptions options, bool has_tensors);
  absl::Status BringBackState(GraphSession& session);
  void EndState(const std::string& user, const std::string& name);

  // Gives the label if the file is the user's and has more than a note.
  absl::StatusOr<StateLabel> Claim(const std::string& key, const std::string& user);

  void SaveEach(const std::function<bool(const SessionSummary&)>& is_due, bool is_last_chance);
  absl::Status SaveSession(Session& session, const StateLabel& label);
  absl::Status SaveState(const StateLabel& label);
  void Report(const SessionSummary& summary, const std::string& key, StateLabel label,
              const absl::Status& saved, bool is_last_chance);

  Engine& engine_;
  const OpTable& ops_;
  Users& users_;
  Links& links_;
  TfSessions& tf_sessions_;
  const Log log_;
  StateDirectory directory_;
  const Clock::time_point start_ = Clock::now();
  KeyHolds holds_;
  std::map<std::string, Clock::time_point> next_tries_;  // By name. For the thread that saves.
};

}  // namespace berth
