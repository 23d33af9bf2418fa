#include "core/runtime/engine.h"

#include <sys/random.h>

#include <array>
#include <condition_variable>
#include <map>
#include <thread>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/time/time.h"
#include "core/base/lru_cache.h"
#include "core/runtime/local_session.h"

namespace berth {
namespace {

constexpr std::chrono::milliseconds kHousekeepingInterval(250);
constexpr int64_t kEndingsRemembered = 10'000;

absl::StatusOr<std::string> NewHandle() {
  std::array<char, 16> bytes{};
  if (getrandom(bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    return absl::ErrnoToStatus(errno, "cannot make a session handle");
  }
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

class LocalEngine : public Engine {
 public:
  explicit LocalEngine(std::unique_ptr<Machine> machine)
      : machine_(std::move(machine)),
        endings_(kEndingsRemembered),
        housekeeper_([this](const std::stop_token& stop) { KeepHouse(stop); }) {}

  absl::StatusOr<std::shared_ptr<Session>> CreateSession(const SessionOptions& options) override {
    BERTH_RETURN_IF_ERROR(health());
    BERTH_ASSIGN_OR_RETURN(const std::string handle, NewHandle());
    const std::lock_guard lock(mutex_);
    if (sessions_.size() >= kMaxSessions) {
      return ResourceExhausted("the server has reached the limit of ", kMaxSessions, " sessions");
    }
    return sessions_[handle] = std::make_shared<LocalSession>(
               *machine_, handle, absl::StrCat("session ", ++sessions_created_), options);
  }

  absl::StatusOr<std::shared_ptr<Session>> FindSession(std::string_view handle) override {
    const std::lock_guard lock(mutex_);
    const auto found = sessions_.find(handle);
    if (found == sessions_.end()) return Missing(handle);
    return found->second;
  }

  std::vector<std::shared_ptr<Session>> ListSessions() override {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Session>> sessions;
    sessions.reserve(sessions_.size());
    for (const auto& [handle, session] : sessions_) sessions.push_back(session);
    return sessions;
  }

  absl::Status CloseSession(std::string_view handle) override {
    return End(handle, "it has been closed");
  }

  DeviceDescription device() const override { return machine_->device().description(); }
  const Heap& heap() const override { return machine_->heap(); }
  absl::Status health() const override { return machine_->health(); }

 private:
  // REQUIRES: `mutex_` is held.
  absl::Status Missing(std::string_view handle) {
    const std::string* ending = endings_.Find(std::string(handle));
    return MakeError(absl::StatusCode::kAborted, "Session is not found: ",
                     ending != nullptr ? *ending : "perhaps the server has restarted",
                     ". Its variables are gone; create a new session.");
  }

  absl::Status End(std::string_view handle, std::string reason) {
    std::unique_lock lock(mutex_);
    const auto found = sessions_.find(handle);
    if (found == sessions_.end()) return Missing(handle);
    const auto entry = sessions_.extract(found);
    endings_.Put(entry.key(), std::move(reason), 1);
    lock.unlock();
    entry.mapped()->Close();
    return absl::OkStatus();
  }

  void ExpireIdleSessions() {
    const std::chrono::milliseconds timeout = machine_->options().session_idle_timeout;
    if (timeout.count() == 0) return;
    for (const std::shared_ptr<Session>& session : ListSessions()) {
      if (static_cast<LocalSession&>(*session).IdleTime() <= timeout) continue;
      const std::string reason = absl::StrCat("it expired after being idle for ",
                                              absl::FormatDuration(absl::FromChrono(timeout)),
                                              " (--session-idle-timeout)");
      machine_->Log(absl::StrCat(session->Summarize().name, " is closed: ", reason));
      End(session->handle(), reason).IgnoreError();  // Its client may just have closed it.
    }
  }

  void KeepHouse(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any wake;
    while (
        !wake.wait_for(lock, stop, kHousekeepingInterval, [&] { return stop.stop_requested(); })) {
      ExpireIdleSessions();
      machine_->TrimIfDue();
    }
  }

  const std::unique_ptr<Machine> machine_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<LocalSession>, std::less<>> sessions_;
  LruCache<std::string, std::string> endings_;
  int64_t sessions_created_ = 0;

  std::jthread housekeeper_;  // Last, so that it stops first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(std::unique_ptr<Device> device,
                                                       EngineOptions options) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Machine> machine,
                         Machine::Create(std::move(device), std::move(options)));
  return std::make_unique<LocalEngine>(std::move(machine));
}

}  // namespace berth
