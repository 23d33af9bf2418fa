#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/log.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/rpc/local_peer.h"
#include "core/runtime/engine.h"
#include "server/access/users.h"
#include "server/gate.h"
#include "server/session_keeper.h"

namespace berth {
namespace v1 {
class ListSessionsResponse;
}

// A call's hold on a session.
template <typename SessionType>
struct VisitOf {
  Caller caller;
  Gate::Pass pass;
  std::unique_ptr<KeyHolds::Hold> hold;
  std::shared_ptr<SessionType> session;
  std::unique_ptr<HostBudget::Scope> on_budget;  // For what the call receives and sends.
};
using Visit = VisitOf<GraphSession>;
using TensorVisit = VisitOf<TensorSession>;

struct BackendOptions {
  // What has not been used for this long goes to the state directory. Zero means never.
  std::chrono::milliseconds session_idle_timeout = std::chrono::hours(72);

  int64_t file_cache_bytes = 0;
};

// Where a call comes from.
struct CallSource {
  std::string address = "";  // Of the connection's other end. Empty within this process.
  bool is_relayed = false;
};

// What the services and the pages stand on: the engine, behind the gate and the rules of who may do
// and see what. Thread-safe.
class Backend {
 public:
  static constexpr size_t kMaxReasonBytes = 1024;

  Backend(std::unique_ptr<Engine> engine, const OpTable& ops, Log log, BackendOptions options = {});

  // Replaces the users, or changes nothing. The sessions of those who have gone are closed.
  absl::Status Configure(const Config& config, const StorageRules& rules);

  // Without users, whether other accounts of the machine are let in too. Call it before listening.
  void AdmitAnyUnixUser() { admits_any_unix_user_ = true; }
  void NoteListeningPort(int port);

  // For a call that no session's handle vouches for. `address` is that of the connection's other
  // end, or empty within this process.
  absl::Status CheckUnixUser(std::string_view address) const;

  struct Opened {
    Gate::Pass pass;
    std::unique_ptr<KeyHolds::Hold> hold;
    std::shared_ptr<GraphSession> session;
    int64_t graph_version = 0;
  };

  // A new session with `graph` in it, or none if the graph is refused.
  absl::StatusOr<Opened> Open(const Caller& caller, SessionOptions options,
                              const tensorflow::GraphDef& graph, std::string_view peer,
                              const CallSource& source = {});

  // These two work on the caller's own sessions only, whatever their role. To enter a saved one
  // brings it back, and only then is `source` asked. See Gate for `is_resumable`.
  absl::StatusOr<Visit> Enter(Caller caller, const std::string& handle,
                              absl::FunctionRef<CallSource()> source, bool is_resumable = false);
  absl::Status Close(const Grant& caller, const std::string& handle, std::string_view peer);

  // Open() and Enter() for a session of PyTorch. The first gives its handle.
  absl::StatusOr<std::string> OpenTensors(const Caller& caller, std::string_view peer);
  absl::StatusOr<TensorVisit> EnterTensors(Caller caller, const std::string& handle);

  // Whether that process of this machine has the other end of the connection.
  bool IsProcess(const CallSource& source, int64_t process_id) const;

  // Call it once, after draining.
  void SaveAll();

  // Ends a session, or a named state that has none, saved or not, by the name that lists give it.
  absl::Status Kill(const Grant& caller, std::string_view name, std::string_view reason);

  // What the caller may see.
  v1::ListSessionsResponse ListSessions(const Grant& caller) const;
  v1::MemoryReport Report(const Grant& caller) const;

  // What no session holds, or what is left of the caller's quota if that is less.
  int64_t RoomFor(const Grant& caller) const;

  // Unavailable while draining, and once the device is lost.
  absl::Status CheckHealthy() const;

  Engine& engine() const { return *engine_; }
  Gate& gate() { return gate_; }
  Gate& link_gate() { return link_gate_; }
  Links& links() { return links_; }
  TfSessions& tf_sessions() { return tf_sessions_; }
  SessionKeeper& keeper() { return keeper_; }
  Users& users() { return users_; }
  const Users& users() const { return users_; }

 private:
  template <typename SessionType>
  absl::StatusOr<VisitOf<SessionType>> EnterAny(Caller caller, const std::string& handle,
                                                absl::FunctionRef<CallSource()> source,
                                                bool is_resumable);

  std::optional<LocalPeer> PeerAt(std::string_view address) const;
  SessionKeeper::WorkingDirectory DirectoryOfClient(const CallSource& source) const;
  int End(const std::function<bool(const SessionSummary&)>& chosen, const absl::Status& reason);

  Links links_;  // Before the engine, whose sessions use its cache.
  const std::unique_ptr<Engine> engine_;
  const Log log_;
  Users users_;
  Gate gate_;
  Gate link_gate_;  // It never drains, since running steps need their links.
  TfSessions tf_sessions_;
  SessionKeeper keeper_;
  bool admits_any_unix_user_ = false;

  mutable Mutex mutex_;
  std::vector<int> ports_ ABSL_GUARDED_BY(mutex_);

  std::jthread idle_saver_;  // Last, so that it stops first.
};

}  // namespace berth
