#include "server/session_keeper.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/link/linked_client.h"

namespace berth {
namespace {

constexpr std::chrono::minutes kPauseAfterFailedSave(10);

std::string SessionKey(const std::string& handle) { return "session " + handle; }

std::string StateKey(const std::string& user, const std::string& name) {
  return absl::StrCat("state ", user.size(), " ", user, name);
}

void KeepOptions(Archive& archive, SessionOptions& options) {
  uint64_t disabled_passes = options.disabled_passes.to_ullong();
  archive(options.memory_fraction, options.ignore_bad_indices, disabled_passes,
          options.precision.allow_tf32, options.precision.dtype, options.state_name, options.link,
          options.link_runs_code);
  options.disabled_passes = disabled_passes;
}

void KeepSession(Archive& archive, GraphSession& session, TfSession& extras) {
  archive(extras);
  session.KeepGraph(archive);
  if (session.state_name().empty()) session.KeepState(archive);
}

}  // namespace

absl::StatusOr<SessionKeeper::Held> SessionKeeper::Open(SessionOptions options) {
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<GraphSession> session, Create(std::move(options)));
  Held held = {std::make_unique<KeyHolds::Hold>(holds_, SessionKey(session->handle())), session};
  held.hold->Unlock();
  return held;
}

absl::StatusOr<std::shared_ptr<GraphSession>> SessionKeeper::Create(SessionOptions options) {
  const std::string user = options.account->name();
  if (!options.link.empty()) {
    BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Link> link, links_.Of(user, options.link));
    options.client = ClientBehind(std::move(link), options.link_runs_code);
  }
  if (options.state_name.empty()) return GraphSession::Open(engine_, ops_, std::move(options));
  const KeyHolds::Hold hold(holds_, StateKey(user, options.state_name));
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<GraphSession> session,
                         GraphSession::Open(engine_, ops_, options));
  const absl::Status status = BringBackState(*session);
  if (status.ok()) return session;
  engine_.CloseSession(session->handle()).IgnoreError();
  EndState(user, options.state_name);
  return status;
}

absl::Status SessionKeeper::BringBackState(GraphSession& session) {
  const std::string& user = session.account().name();
  const std::string key = StateKey(user, session.state_name());
  const absl::Status claimed = Claim(key, user).status();
  if (!claimed.ok()) return absl::IsNotFound(claimed) ? absl::OkStatus() : claimed;
  BERTH_RETURN_IF_ERROR(
      directory_.Read(key, [&](Archive& archive) { session.KeepState(archive); }));
  log_(absl::StrCat(session.Summarize().memory_owner, " is brought back"));
  return directory_.Remove(key);
}

void SessionKeeper::EndState(const std::string& user, const std::string& name) {
  engine_.EndSessions(
      [&](const SessionSummary& summary) {
        return summary.detached && summary.user == user && summary.state_name == name;
      },
      absl::AbortedError("it is saved"));
}

absl::StatusOr<StateLabel> SessionKeeper::Claim(const std::string& key, const std::string& user) {
  BERTH_ASSIGN_OR_RETURN(StateLabel label, directory_.LabelOf(key));
  if (label.user != user) return NotFound("it is another user's");
  if (label.loss.empty()) return label;
  if (!label.is_session) directory_.Remove(key).IgnoreError();  // The next session starts it anew.
  return MakeError(absl::StatusCode::kAborted,
                   label.is_session ? "Session is not found: it" : "The named state",
                   " could not be saved when the server stopped, because ", label.loss,
                   ". Its variables are gone; create a new session.");
}

absl::StatusOr<SessionKeeper::Held> SessionKeeper::Find(
    const std::shared_ptr<Account>& account, const std::string& handle,
    absl::FunctionRef<WorkingDirectory()> directory, bool has_tensors) {
  Held held = {std::make_unique<KeyHolds::Hold>(holds_, SessionKey(handle)), nullptr};
  const absl::StatusOr<std::shared_ptr<Session>> found = engine_.FindSession(handle, account.get());
  if (found.ok()) {
    held.session = *found;
  } else {
    const absl::StatusOr<StateLabel> label = Claim(SessionKey(handle), account->name());
    if (!label.ok()) return absl::IsNotFound(label.status()) ? found.status() : label.status();
    BERTH_ASSIGN_OR_RETURN(
        held.session,
        BringBack({.account = account, .working_directory = directory(), .handle = handle},
                  has_tensors));
    tf_sessions_.Of(held.session)->set_bearer(users_.FindByHash(label->token_hash));
  }
  held.hold->Unlock();
  return held;
}

absl::StatusOr<std::shared_ptr<Session>> SessionKeeper::BringBack(SessionOptions options,
                                                                  bool has_tensors) {
  const std::string key = SessionKey(options.handle);
  std::shared_ptr<Session> session;
  absl::Status status = directory_.Read(key, [&](Archive& archive) {
    if (has_tensors) {
      const auto opened = TensorSession::Open(engine_, options);
      if (!opened.ok()) return archive.Update(opened.status());
      session = *opened;
      return (*opened)->Keep(archive);
    }
    KeepOptions(archive, options);
    if (!archive.ok()) return;
    const absl::StatusOr<std::shared_ptr<GraphSession>> created = Create(options);
    if (!created.ok()) return archive.Update(created.status());
    session = *created;
    KeepSession(archive, **created, *tf_sessions_.Add(*created, "", 0, nullptr));
  });
  if (status.ok()) status = directory_.Remove(key);
  if (status.ok()) {
    log_(absl::StrCat(session->name(), " is brought back"));
    return session;
  }
  if (session != nullptr) engine_.CloseSession(session->handle()).IgnoreError();
  log_(status.message());
  return status;
}

absl::StatusOr<SessionSummary> SessionKeeper::Close(const Account& account,
                                                    const std::string& handle) {
  const std::string key = SessionKey(handle);
  const KeyHolds::Hold hold(holds_, key);
  const absl::StatusOr<std::shared_ptr<Session>> found = engine_.FindSession(handle, &account);
  if (found.ok()) {
    const SessionSummary summary = (*found)->Summarize();
    BERTH_RETURN_IF_ERROR(engine_.CloseSession(handle));
    return summary;
  }
  const absl::StatusOr<StateLabel> label = directory_.LabelOf(key);
  if (!label.ok() || label->user != account.name()) return found.status();
  // A client that has been refused it closes it as it fails, and the file is to be kept.
  if (!directory_.HasRefused(key)) BERTH_RETURN_IF_ERROR(directory_.Remove(key));
  SessionSummary summary;
  summary.name = "a saved session";
  summary.steps = label->steps;
  return summary;
}

absl::StatusOr<Caller> SessionKeeper::BearerOf(const std::string& handle) {
  const KeyHolds::Hold hold(holds_, SessionKey(handle));
  const absl::StatusOr<std::shared_ptr<Session>> found = engine_.FindSession(handle, nullptr);
  if (found.ok()) return tf_sessions_.Of(*found)->bearer();
  const absl::StatusOr<StateLabel> label = directory_.LabelOf(SessionKey(handle));
  if (!label.ok()) return absl::IsNotFound(label.status()) ? found.status() : label.status();
  return users_.FindByHash(label->token_hash);
}

void SessionKeeper::SaveIdle(std::chrono::milliseconds timeout) {
  const int64_t oldest =
      absl::ToUnixSeconds(absl::Now() - absl::FromChrono(std::chrono::seconds(kKeptFor)));
  // After a long stop, the clients get their chance first.
  const bool has_served_a_day = Clock::now() - start_ > std::chrono::days(1);
  const auto is_old = [&](const auto& entry) {
    return has_served_a_day && entry.label.is_session && entry.label.saved_at < oldest &&
           !entry.is_refused;
  };
  for (const StateDirectory::Entry& entry : directory_.RemoveIf(is_old)) {
    log_(absl::StrCat(entry.name, " is removed: nobody has used it for ", kKeptFor.count(),
                      " days"));
  }
  if (timeout.count() == 0) return;
  std::erase_if(next_tries_, [](const auto& entry) { return entry.second < Clock::now(); });
  const auto is_due = [&](const SessionSummary& summary) {
    return summary.idle > timeout && !next_tries_.contains(summary.name);
  };
  if (directory_.is_open()) return SaveEach(is_due, /*is_last_chance=*/false);
  const absl::Status reason =
      MakeError(absl::StatusCode::kAborted, "it expired after being idle for ",
                absl::FormatDuration(absl::FromChrono(timeout)), " (--session-idle-timeout)");
  for (const SessionSummary& summary : engine_.EndSessions(is_due, reason)) {
    log_(absl::StrCat(summary.name, " is closed: ", reason.message()));
  }
}

void SessionKeeper::SaveAll() {
  if (directory_.is_open()) SaveEach([](const SessionSummary&) { return true; }, true);
}

void SessionKeeper::SaveEach(const std::function<bool(const SessionSummary&)>& is_due,
                             bool is_last_chance) {
  const absl::Status is_busy = FailedPrecondition("one of its steps had not stopped");
  std::multimap<std::chrono::milliseconds, std::shared_ptr<Session>> latest_first;
  for (const std::shared_ptr<Session>& session : engine_.ListSessions()) {
    const SessionSummary summary = session->Summarize();
    if (is_due(summary)) latest_first.emplace(summary.idle, session);
  }
  for (const auto& [idle, session] : latest_first) {
    const std::string key = SessionKey(session->handle());
    const KeyHolds::Hold hold(holds_, key);
    const SessionSummary summary = session->Summarize();
    const bool is_alone = hold.is_alone() && summary.running_steps == 0;
    if (session->state() == nullptr || !is_due(summary) || (!is_alone && !is_last_chance)) continue;
    const Caller bearer = tf_sessions_.Of(session)->bearer();
    const StateLabel label = {.user = summary.user,
                              .state_name = summary.state_name,
                              .token_hash = bearer == nullptr ? "" : bearer->token_hash,
                              .nodes = summary.nodes,
                              .steps = summary.steps};
    const absl::Status saved = is_alone ? SaveSession(*session, label) : is_busy;
    // One that could not be saved is closed too, so that its named state can be.
    if (saved.ok() || (is_last_chance && is_alone)) {
      const bool was_killed = !engine_.CloseSession(session->handle()).ok();
      if (was_killed) directory_.Remove(key).IgnoreError();
      if (was_killed) continue;
    }
    Report(summary, key, label, saved, is_last_chance);
  }
  for (const SessionSummary& summary : engine_.Summarize()) {
    if (!summary.detached || !is_due(summary)) continue;
    const std::string key = StateKey(summary.user, summary.state_name);
    const KeyHolds::Hold hold(holds_, key);
    const auto is_it = [&](const SessionSummary& now) { return now.name == summary.name; };
    if (std::ranges::none_of(engine_.Summarize(), is_it)) continue;
    const StateLabel label = {summary.user, summary.state_name, /*is_session=*/false};
    Report(summary, key, label, SaveState(label), is_last_chance);
  }
}

absl::Status SessionKeeper::SaveSession(Session& session, const StateLabel& label) {
  const std::shared_ptr<TfSession> extras = tf_sessions_.Find(session.handle());
  return directory_.Write(SessionKey(session.handle()), label, [&](Archive& archive) {
    if (auto* tensors = dynamic_cast<TensorSession*>(&session)) return tensors->Keep(archive);
    auto& graph = dynamic_cast<GraphSession&>(session);
    SessionOptions options = graph.options();
    KeepOptions(archive, options);
    KeepSession(archive, graph, *extras);
  });
}

absl::Status SessionKeeper::SaveState(const StateLabel& label) {
  const std::shared_ptr<Account> account = users_.FindAccount(label.user);
  if (account == nullptr) return FailedPrecondition("its user has been removed");
  BERTH_ASSIGN_OR_RETURN(
      const std::shared_ptr<GraphSession> visitor,
      GraphSession::Open(engine_, ops_, {.account = account, .state_name = label.state_name}));
  absl::Status saved = directory_.Write(StateKey(label.user, label.state_name), label,
                                        [&](Archive& archive) { visitor->KeepState(archive); });
  engine_.CloseSession(visitor->handle()).IgnoreError();
  if (saved.ok()) EndState(label.user, label.state_name);
  return saved;
}

void SessionKeeper::Report(const SessionSummary& summary, const std::string& key, StateLabel label,
                           const absl::Status& saved, bool is_last_chance) {
  if (saved.ok()) return log_(absl::StrCat(summary.name, " is saved"));
  log_(absl::StrCat(summary.name, is_last_chance ? " is lost" : " stays in memory",
                    ": it cannot be saved, because ", saved.message()));
  next_tries_[summary.name] = Clock::now() + kPauseAfterFailedSave;
  label.loss = saved.message();
  if (is_last_chance) directory_.Write(key, label, [](Archive&) {}).IgnoreError();
}

}  // namespace berth
