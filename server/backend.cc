#include "server/backend.h"

#include <unistd.h>

#include <algorithm>

#include "core/base/status.h"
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

}  // namespace

absl::Status Backend::Configure(const Config& config, const StorageRules& rules) {
  if (config.users.empty() && users_.need_tokens() && !users_.Accounts().empty()) {
    return InvalidArgument(config.path,
                           " has no users, as if it were only half written. To shut "
                           "everybody out, revoke their tokens.");
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> gone, users_.Apply(config, rules));
  engine_->EndSessions(
      [&](const SessionSummary& summary) { return std::ranges::count(gone, summary.user) > 0; },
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

std::function<absl::StatusOr<std::string>()> Backend::DirectoryOfClient(std::string_view address,
                                                                        bool is_relayed) const {
  if (address.empty()) return nullptr;
  return std::bind_front(&PeerDirectory::Find, std::make_shared<PeerDirectory>(
                                                   is_relayed ? std::nullopt : PeerAt(address)));
}

absl::StatusOr<Backend::Opened> Backend::Open(const Caller& caller, SessionOptions options,
                                              const tensorflow::GraphDef& graph,
                                              std::string_view peer) {
  BERTH_RETURN_IF_ERROR(CheckMayRun(*caller));
  BERTH_ASSIGN_OR_RETURN(const Gate::Pass pass, gate_.Enter(caller->account->name()));
  options.account = caller->account;
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<GraphSession> session,
                         GraphSession::Open(*engine_, ops_, std::move(options)));
  const absl::StatusOr<int64_t> version = session->Extend(graph, std::nullopt);
  absl::Status status = version.status();
  status.Update(caller->Check());  // The user may have been removed meanwhile.
  if (!status.ok()) {
    engine_->CloseSession(session->handle()).IgnoreError();
    return status;
  }
  log_(absl::StrCat(session->Summarize().name, " is opened by ", Who(*caller, peer)));
  return Opened{std::move(session), *version};
}

absl::StatusOr<std::shared_ptr<GraphSession>> Backend::Find(const Grant& caller,
                                                            std::string_view handle) const {
  BERTH_RETURN_IF_ERROR(caller.Check());
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Session> found,
                         engine_->FindSession(handle, caller.account.get()));
  if (auto session = std::dynamic_pointer_cast<GraphSession>(found)) return session;
  return Engine::UnknownSession();
}

absl::StatusOr<Visit> Backend::Enter(Caller caller, std::string_view handle) {
  BERTH_RETURN_IF_ERROR(CheckMayRun(*caller));
  Visit visit;
  BERTH_ASSIGN_OR_RETURN(visit.pass, gate_.Enter(caller->account->name()));
  BERTH_ASSIGN_OR_RETURN(visit.session, Find(*caller, handle));
  visit.caller = std::move(caller);
  visit.on_budget = std::make_unique<HostBudget::Scope>(visit.session->host_budget());
  return visit;
}

absl::Status Backend::Close(const Grant& caller, std::string_view handle, std::string_view peer) {
  {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<GraphSession> session, Find(caller, handle));
    const SessionSummary summary = session->Summarize();
    log_(absl::StrCat(summary.name, " is closed by ", Who(caller, peer), " after ", summary.steps,
                      " steps"));
  }
  return engine_->CloseSession(handle);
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
  if (engine_->EndSessions(is_meant, ending) > 0) return absl::OkStatus();
  return NotFound(caller.sees_everybody() ? "there is no \"" : "you have no \"", name,
                  "\"; `berth sessions` lists what can be killed");
}

v1::ListSessionsResponse Backend::ListSessions(const Grant& caller) const {
  v1::ListSessionsResponse list;
  for (const SessionSummary& summary : engine_->Summarize()) {
    if (!caller.Sees(summary.user)) continue;
    v1::SessionInfo& info = *list.add_sessions();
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
    info.set_age_seconds(summary.age.count());
    info.set_idle_seconds(std::chrono::floor<std::chrono::seconds>(summary.idle).count());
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
