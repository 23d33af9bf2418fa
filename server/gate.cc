#include "server/gate.h"

#include <thread>

#include "core/base/status.h"

namespace berth {

void Gate::Leave::operator()(Gate* gate) const {
  const MutexLock lock(gate->mutex_);
  --*calls_of_user;
  if (!session.empty() && --gate->calls_by_session_[session] == 0) {
    gate->calls_by_session_.erase(session);
  }
  if (--gate->calls_ == 0) gate->emptied_.notify_all();
}

absl::StatusOr<Gate::Pass> Gate::Enter(const std::string& user) {
  const MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(CheckOpen());
  return Admit(user, "");
}

absl::StatusOr<Gate::Pass> Gate::EnterResumable(const std::string& user,
                                                const std::string& session) {
  const MutexLock lock(mutex_);
  if (!draining_) return Admit(user, session);
  if (cancelling_ || !calls_by_session_.contains(session)) return CheckOpen();
  return Admit(user, "");
}

void Gate::Outwait(absl::FunctionRef<bool()> is_cancelled) {
  constexpr std::chrono::milliseconds kBetweenPolls(100);
  const bool has_room = ++outwaiting_calls_ <= kMaxCalls;
  while (has_room && !is_cancelled()) std::this_thread::sleep_for(kBetweenPolls);
  --outwaiting_calls_;
}

absl::StatusOr<Gate::Pass> Gate::Admit(const std::string& user, const std::string& session) {
  if (calls_ == kMaxCalls) {
    return ResourceExhausted("the server has ", kMaxCalls,
                             " calls running or waiting, which is its limit");
  }
  int& calls_of_user = calls_by_user_[user];
  if (!user.empty() && calls_of_user == kMaxCallsOfUser) {
    return ResourceExhausted("you have ", kMaxCallsOfUser,
                             " calls running or waiting, which is the limit for one user");
  }
  ++calls_;
  ++calls_of_user;
  if (!session.empty()) ++calls_by_session_[session];
  return Pass(this, {&calls_of_user, session});
}

bool Gate::Idle(absl::FunctionRef<bool()> wait) {
  const bool has_request = ++idle_calls_ <= kMaxIdleCalls && !draining_ && wait();
  --idle_calls_;
  return has_request;
}

void Gate::Drain(std::chrono::milliseconds grace) {
  MutexLock lock(mutex_);
  draining_ = true;
  emptied_.wait_for(lock, std::min(grace, kLongestWait),
                    [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return calls_ == 0; });
  cancelling_ = true;
  emptied_.wait_for(lock, kTimeToStop,
                    [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return calls_ == 0; });
}

absl::Status Gate::CheckOpen() const {
  return draining_ ? absl::UnavailableError("the server is shutting down") : absl::OkStatus();
}

}  // namespace berth
