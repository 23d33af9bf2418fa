#include "core/runtime/session_table.h"

#include <sys/random.h>

#include <algorithm>
#include <array>

#include "absl/strings/escaping.h"
#include "core/base/utf8.h"

namespace berth {
namespace {

constexpr int64_t kEndingsRemembered = 10'000;

absl::StatusOr<std::string> NewHandle() {
  std::array<char, 16> bytes{};
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return absl::ErrnoToStatus(errno, "cannot make a session handle");
  }
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

absl::Status CheckStateName(const std::string& name) {
  if (name.size() > SessionOptions::kMaxStateNameBytes) {
    return InvalidArgument("the name of a state may have ", SessionOptions::kMaxStateNameBytes,
                           " bytes, and this one has ", name.size());
  }
  return name == ToValidUtf8(name) ? absl::OkStatus()
                                   : InvalidArgument("the name of a state must be UTF-8");
}

SessionSummary SummarizeDetached(SessionState& state) {
  using std::chrono::floor;
  return {.name = state.owner()->name(),
          .user = state.account().name(),
          .state_name = state.name(),
          .memory_owner = state.owner()->name(),
          .detached = true,
          .memory_bytes = state.owner()->live_bytes(),
          .host_bytes = state.host_budget()->used(HostGood::kBytes),
          .age = floor<std::chrono::seconds>(state.activity().Age()),
          .idle = floor<std::chrono::milliseconds>(state.activity().IdleTime())};
}

}  // namespace

SessionTable::SessionTable(Machine& machine) : machine_(machine), endings_(kEndingsRemembered) {}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Create(const SessionOptions& options,
                                                              Engine::SessionFactory make) {
  BERTH_RETURN_IF_ERROR(CheckStateName(options.state_name));
  BERTH_ASSIGN_OR_RETURN(const std::string handle,
                         options.handle.empty() ? NewHandle() : options.handle);
  const MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckRoomFor(*options.account));
  const std::string name = absl::StrCat("session ", ++sessions_created_);
  std::shared_ptr<SessionState> state;
  if (options.state_name.empty()) {
    state = std::make_shared<SessionState>(machine_, options.account, "", name);
  } else {
    NamedState& named = named_states_[{options.account.get(), options.state_name}];
    if (named.state == nullptr) {
      named.state = std::make_shared<SessionState>(machine_, options.account, options.state_name,
                                                   absl::StrCat("state ", sessions_created_));
    }
    ++named.sessions;
    state = named.state;
  }
  return sessions_[handle] = make({handle, name, state, options});
}

absl::Status SessionTable::CheckRoomFor(const Account& account) const {
  int64_t all = std::ssize(sessions_);
  int64_t own = std::ranges::count_if(
      sessions_, [&](const auto& entry) { return &entry.second->account() == &account; });
  for (const auto& [key, named] : named_states_) {
    all += named.sessions == 0;
    own += named.sessions == 0 && key.first == &account;
  }
  if (!account.name().empty() && own >= Engine::kMaxSessionsOfUser) {
    return ResourceExhausted("you have reached the limit of ", Engine::kMaxSessionsOfUser,
                             " sessions for one user; `berth sessions` lists them");
  }
  if (all < Engine::kMaxSessions) return absl::OkStatus();
  return ResourceExhausted("the server has reached the limit of ", Engine::kMaxSessions,
                           " sessions");
}

absl::StatusOr<std::shared_ptr<Session>> SessionTable::Find(std::string_view handle,
                                                            const Account* user) {
  const MutexLock lock(mutex_);
  const auto found = sessions_.find(handle);
  if (found == sessions_.end() || (user != nullptr && &found->second->account() != user)) {
    return Missing(handle, user);
  }
  return found->second;
}

absl::Status SessionTable::Missing(std::string_view handle, const Account* user) {
  const Ending* ending = endings_.Find(std::string(handle));
  const bool is_known = ending != nullptr && (user == nullptr || ending->user == user->name());
  return is_known ? ending->reason : Engine::UnknownSession();
}

std::shared_ptr<Session> SessionTable::Remove(SessionMap::iterator session,
                                              const absl::Status& reason) {
  std::shared_ptr<Session> removed = std::move(sessions_.extract(session).mapped());
  const auto named = named_states_.find({&removed->account(), removed->state_name()});
  if (named != named_states_.end()) {
    --named->second.sessions;
    const Activity::Call starts_the_idle_time(named->second.state->activity());
  }
  const absl::Status answer =
      MakeError(reason.code(), "Session is not found: ", reason.message(),
                removed->state_name().empty() ? ". Its variables are gone; create a new session."
                                              : ". Create a new session.");
  endings_.Put(removed->handle(), {removed->account().name(), answer}, 1);
  return removed;
}

absl::Status SessionTable::Close(std::string_view handle) {
  MutexLock lock(mutex_);
  const auto found = sessions_.find(handle);
  if (found == sessions_.end()) return Missing(handle, nullptr);
  const std::shared_ptr<Session> session = Remove(found, absl::AbortedError("it has been closed"));
  lock.Unlock();
  session->Close("Session has been closed, so the step was cancelled.");
  return absl::OkStatus();
}

std::vector<SessionSummary> SessionTable::End(const Filter& chosen, const absl::Status& reason) {
  std::vector<SessionSummary> ended;
  for (const std::shared_ptr<Session>& candidate : Sessions()) {
    SessionSummary summary = candidate->Summarize();
    if (!chosen(summary)) continue;
    MutexLock lock(mutex_);
    const auto found = sessions_.find(candidate->handle());
    if (found == sessions_.end()) continue;  // Its client has just closed it.
    const std::shared_ptr<Session> session = Remove(found, reason);
    lock.Unlock();
    session->Close(absl::StrCat("Session has been closed: ", reason.message(), "."));
    ended.push_back(std::move(summary));
  }
  for (const std::shared_ptr<SessionState>& state : DetachedStates()) {
    SessionSummary summary = SummarizeDetached(*state);
    if (!chosen(summary)) continue;
    const MutexLock lock(mutex_);
    const auto found = named_states_.find({&state->account(), state->name()});
    if (found == named_states_.end() || found->second.sessions > 0) continue;
    named_states_.erase(found);
    ended.push_back(std::move(summary));
  }
  return ended;
}

std::vector<std::shared_ptr<Session>> SessionTable::Sessions() const {
  const MutexLock lock(mutex_);
  std::vector<std::shared_ptr<Session>> sessions;
  sessions.reserve(sessions_.size());
  for (const auto& [handle, session] : sessions_) sessions.push_back(session);
  return sessions;
}

std::vector<std::shared_ptr<SessionState>> SessionTable::DetachedStates() const {
  const MutexLock lock(mutex_);
  std::vector<std::shared_ptr<SessionState>> states;
  for (const auto& [key, named] : named_states_) {
    if (named.sessions == 0) states.push_back(named.state);
  }
  return states;
}

std::vector<std::shared_ptr<SessionState>> SessionTable::States() const {
  const MutexLock lock(mutex_);
  std::vector<std::shared_ptr<SessionState>> states;
  states.reserve(named_states_.size() + sessions_.size());
  for (const auto& [key, named] : named_states_) states.push_back(named.state);
  for (const auto& [handle, session] : sessions_) {
    if (session->state_name().empty()) states.push_back(session->state());
  }
  return states;
}

std::vector<SessionSummary> SessionTable::Summarize() const {
  std::vector<SessionSummary> summaries;
  for (const auto& session : Sessions()) summaries.push_back(session->Summarize());
  for (const auto& state : DetachedStates()) summaries.push_back(SummarizeDetached(*state));
  // "session 9" before "session 10".
  std::ranges::sort(summaries, {}, [](const SessionSummary& summary) {
    return std::tuple(summary.detached, summary.name.size(), std::string_view(summary.name));
  });
  return summaries;
}

}  // namespace berth
