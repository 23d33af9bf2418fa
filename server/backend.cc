#include "server/backend.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "core/base/utf8.h"
#include "core/memory/heap.h"
#include "core/reports/layout.h"
#include "core/reports/report.h"
#include "proto/berth/v1/api.pb.h"

namespace berth {
namespace {

absl::Status CheckMayRun(const Grant& caller) {
  if (caller.role != Role::kMonitor) return absl::OkStatus();
  return absl::PermissionDeniedError("a monitor's token can only watch");
}

// "ann at PEER", or only the peer on a server without users.
std::string Who(const Grant& caller, std::string_view peer) {
  const std::string& user = caller.account->name();
  return absl::StrCat(user, user.empty() ? "" : " at ", peer);
}

SessionSummary SummaryOf(const StateDirectory::Entry& entry) {
  const std::chrono::seconds idle(absl::ToUnixSeconds(absl::Now()) - entry.label.saved_at);
  return {.name = entry.name,
          .user = entry.label.user,
          .state_name = entry.label.state_name,
          .memory_owner = "",
          .detached = !entry.label.is_session,
          .nodes = entry.label.nodes,
          .steps = entry.label.steps,
          .age = idle,
          .idle = idle};
}

v1::SessionInfo InfoOf(const SessionSummary& summary) {
  v1::SessionInfo info;
  info.set_name(summary.name);
  info.set_user(summary.user);
  info.set_state_name(summary.state_name);
  info.set_memory_owner(summary.memory_owner);
  info.set_detached(summary.detached);
  info.set_node_count(summary.nodes);
  info.set_finished_step_count(summary.steps);
  info.set_running_step_count(summary.running_steps);
  info.set_memory_bytes(summary.memory_bytes);
  info.set_host_memory_bytes(summary.host_bytes);
  info.set_waiting_for(ToValidUtf8(summary.waiting_for));
  info.set_age_seconds(summary.age.count());
  info.set_idle_seconds(std::chrono::floor<std::chrono::seconds>(summary.idle).count());
  return info;
}

}  // namespace

Backend::Backend(std::unique_ptr<Engine> engine, const OpTable& ops, Log log,
                 BackendOptions options)
    : links_(options.file_cache_bytes),
      engine_(std::move(engine)),
      log_(std::move(log)),
      users_(engine_->default_account()),
      keeper_(*engine_, ops, users_, links_, tf_sessions_, log_),
      idle_saver_([this, options](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kInterval(250);
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any wake;
        while (!wake.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
          keeper_.SaveIdle(options.session_idle_timeout);
        }
      }) {}

void Backend::SaveAll() {
  idle_saver_ = {};
  keeper_.SaveAll();
}

int Backend::End(const std::function<bool(const SessionSummary&)>& chosen,
                 const absl::Status& reason) {
  std::vector<SessionSummary> ended = engine_->EndSessions(chosen, reason);
  const auto is_chosen = [&](const StateDirectory::Entry& entry) {
    return chosen(SummaryOf(entry));
  };
  for (const StateDirectory::Entry& entry : keeper_.directory().RemoveIf(is_chosen)) {
    ended.push_back(SummaryOf(entry));
  }
  for (const SessionSummary& summary : ended) {
    log_(absl::StrCat(summary.name, " is closed: ", reason.message()));
  }
  return static_cast<int>(ended.size());
}

absl::Status Backend::Configure(const Config& config, const StorageRules& rules) {
  if (config.users.empty() && users_.need_tokens() && !users_.Accounts().empty()) {
    return InvalidArgument(config.path,
                           " has no users, as if it were only half written. To shut "
                           "everybody out, revoke their tokens.");
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> gone, users_.Apply(config, rules));
  End([&](const SessionSummary& summary) { return std::ranges::count(gone, summary.user) > 0; },
      absl::CancelledError("its user was removed from the configuration"));
  return absl::OkStatus();
}

void Backend::NoteListeningPort(int port) {
  const MutexLock lock(mutex_);
  ports_.push_back(port);
}

std::optional<LocalPeer> Backend::PeerAt(std::string_view address) const {
  MutexLock lock(mutex_);
  const std::vector<int> ports = ports_;
  lock.Unlock();
  return LocalPeer::At(address, ports);
}

absl::Status Backend::CheckUnixUser(std::string_view address) const {
  if (admits_any_unix_user_ || users_.need_tokens() || address.empty()) return absl::OkStatus();
  const std::optional<LocalPeer> peer = PeerAt(address);
  if (peer && peer->user == geteuid()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "this server has no users, so it takes calls only from the Unix user who started it. They "
      "can let every account in with --any-user, or give out tokens with --config.");
}

SessionKeeper::WorkingDirectory Backend::DirectoryOfClient(const CallSource& source) const {
  if (source.address.empty()) return nullptr;
  const std::optional<LocalPeer> peer = source.is_relayed ? std::nullopt : PeerAt(source.address);
  return std::bind_front(&PeerDirectory::Find, std::make_shared<PeerDirectory>(peer));
}

absl::StatusOr<Backend::Opened> Backend::Open(const Caller& caller, SessionOptions options,
                                              const tensorflow::GraphDef& graph,
                                              std::string_view peer, const CallSource& source) {
  BERTH_RETURN_IF_ERROR(CheckMayRun(*caller));
  BERTH_ASSIGN_OR_RETURN(Gate::Pass pass, gate_.Enter(caller->account->name()));
  options.account = caller->account;
  options.connection = peer;
  options.working_directory = DirectoryOfClient(source);
  BERTH_ASSIGN_OR_RETURN(SessionKeeper::Held held, keeper_.Open(std::move(options)));
  const auto session = std::static_pointer_cast<GraphSession>(held.session);
  const absl::StatusOr<int64_t> version = session->Extend(graph, std::nullopt);
  absl::Status status = version.status();
  status.Update(caller->Check());  // The user may have been removed meanwhile.
  if (!status.ok()) {
    engine_->CloseSession(held.session->handle()).IgnoreError();
    return status;
  }
  log_(absl::StrCat(held.session->name(), " is opened by ", Who(*caller, peer)));
  return Opened{std::move(pass), std::move(held.hold), session, *version};
}

absl::StatusOr<std::string> Backend::OpenTensors(const Caller& caller, std::string_view peer) {
  BERTH_RETURN_IF_ERROR(CheckMayRun(*caller));
  BERTH_ASSIGN_OR_RETURN(const Gate::Pass pass, gate_.Enter(caller->account->name()));
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<TensorSession> session,
                         TensorSession::Open(*engine_, {.account = caller->account}));
  if (absl::Status status = caller->Check(); !status.ok()) {
    engine_->CloseSession(session->handle()).IgnoreError();
    return status;
  }
  log_(absl::StrCat(session->name(), " is opened by ", Who(*caller, peer), " for PyTorch"));
  return session->handle();
}

bool Backend::IsProcess(const CallSource& source, int64_t process_id) const {
  const std::optional<LocalPeer> peer = source.is_relayed ? std::nullopt : PeerAt(source.address);
  return peer && peer->IsHeldBy(process_id);
}

template <typename SessionType>
absl::StatusOr<VisitOf<SessionType>> Backend::EnterAny(Caller caller, const std::string& handle,
                                                       absl::FunctionRef<CallSource()> source,
                                                       bool is_resumable) {
  BERTH_RETURN_IF_ERROR(CheckMayRun(*caller));
  const std::string& user = caller->account->name();
  VisitOf<SessionType> visit;
  BERTH_ASSIGN_OR_RETURN(visit.pass,
                         is_resumable ? gate_.EnterResumable(user, handle) : gate_.Enter(user));
  BERTH_RETURN_IF_ERROR(caller->Check());
  const auto directory = [&] { return DirectoryOfClient(source()); };
  BERTH_ASSIGN_OR_RETURN(
      SessionKeeper::Held held,
      keeper_.Find(caller->account, handle, directory, std::is_same_v<SessionType, TensorSession>));
  visit.hold = std::move(held.hold);
  visit.session = std::dynamic_pointer_cast<SessionType>(held.session);
  if (visit.session == nullptr) return Engine::UnknownSession();
  visit.caller = std::move(caller);
  visit.on_budget = std::make_unique<HostBudget::Scope>(visit.session->host_budget());
  return visit;
}

absl::StatusOr<Visit> Backend::Enter(Caller caller, const std::string& handle,
                                     absl::FunctionRef<CallSource()> source, bool is_resumable) {
  return EnterAny<GraphSession>(std::move(caller), handle, source, is_resumable);
}

absl::StatusOr<TensorVisit> Backend::EnterTensors(Caller caller, const std::string& handle) {
  return EnterAny<TensorSession>(std::move(caller), handle, [] { return CallSource(); }, false);
}

absl::Status Backend::Close(const Grant& caller, const std::string& handle, std::string_view peer) {
  BERTH_RETURN_IF_ERROR(caller.Check());
  BERTH_ASSIGN_OR_RETURN(const SessionSummary summary, keeper_.Close(*caller.account, handle));
  log_(absl::StrCat(summary.name, " is closed by ", Who(caller, peer), " after ", summary.steps,
                    " steps"));
  return absl::OkStatus();
}

absl::Status Backend::Kill(const Grant& caller, std::string_view name, std::string_view reason) {
  BERTH_RETURN_IF_ERROR(CheckMayRun(caller));
  if (reason.size() > kMaxReasonBytes) {
    return InvalidArgument("a reason may have ", kMaxReasonBytes, " bytes");
  }
  const std::string& user = caller.account->name();
  // Not Aborted, after which a MonitoredSession would start again by itself.
  const absl::Status ending = MakeError(absl::StatusCode::kCancelled, "it was killed by ",
                                        user.empty() ? "`berth kill`" : user,
                                        reason.empty() ? "" : absl::StrCat(" (", reason, ")"));
  const auto is_meant = [&](const SessionSummary& summary) {
    return summary.name == name && caller.Sees(summary.user);
  };
  if (End(is_meant, ending) > 0) return absl::OkStatus();
  return NotFound(caller.sees_everybody() ? "there is no \"" : "you have no \"", name,
                  "\"; `berth sessions` lists what can be killed");
}

v1::ListSessionsResponse Backend::ListSessions(const Grant& caller) const {
  v1::ListSessionsResponse list;
  for (const SessionSummary& summary : engine_->Summarize()) {
    if (!caller.Sees(summary.user)) continue;
    v1::SessionInfo& info = *list.add_sessions() = InfoOf(summary);
    if (caller.role == Role::kMonitor) info.clear_waiting_for();  // It names a node.
  }
  for (const StateDirectory::Entry& entry : keeper_.directory().List()) {
    if (!caller.Sees(entry.label.user) || !entry.label.loss.empty()) continue;
    (*list.add_saved() = InfoOf(SummaryOf(entry))).set_saved_bytes(entry.bytes);
  }
  return list;
}

v1::MemoryReport Backend::Report(const Grant& caller) const {
  const Role role = caller.role;
  v1::MemoryReport report =
      ReportOn(engine_->heap(), role == Role::kUser ? caller.account->memory().get() : nullptr);
  report.set_device(engine_->device().name);
  if (role == Role::kMonitor) {
    for (v1::MemoryChunk& chunk : *report.mutable_chunks()) chunk.clear_name();
  }
  return WithLayout(std::move(report));
}

int64_t Backend::RoomFor(const Grant& caller) const {
  int64_t room = engine_->heap().stats().limit_bytes;
  for (const auto& account : users_.Accounts()) room -= account->memory()->live_bytes();
  const MemoryOwner& own = *caller.account->memory();
  if (own.cap_bytes() > 0) room = std::min(room, own.cap_bytes() - own.live_bytes());
  return std::max<int64_t>(room, 0);
}

absl::Status Backend::CheckHealthy() const {
  BERTH_RETURN_IF_ERROR(engine_->health());
  return gate_.CheckOpen();
}

}  // namespace berth
