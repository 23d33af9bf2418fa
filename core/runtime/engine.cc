#include "core/runtime/engine.h"

#include <condition_variable>
#include <thread>
#include <utility>

#include "core/runtime/session_table.h"

namespace berth {
namespace {

constexpr std::chrono::milliseconds kHousekeepingInterval(250);

class LocalEngine : public Engine {
 public:
  explicit LocalEngine(std::unique_ptr<Machine> machine)
      : machine_(std::move(machine)),
        default_account_(
            std::make_shared<Account>("", Account::Terms{.storage = machine_->options().storage})),
        sessions_(*machine_),
        housekeeper_([this](const std::stop_token& stop) { KeepHouse(stop); }) {}

  absl::StatusOr<std::shared_ptr<Session>> CreateSession(SessionOptions options,
                                                         SessionFactory make) override {
    BERTH_RETURN_IF_ERROR(health());
    if (options.account == nullptr) options.account = default_account_;
    return sessions_.Create(options, make);
  }

  absl::StatusOr<std::shared_ptr<Session>> FindSession(std::string_view handle,
                                                       const Account* user) override {
    return sessions_.Find(handle, user);
  }

  std::vector<std::shared_ptr<Session>> ListSessions() override { return sessions_.Sessions(); }
  std::vector<SessionSummary> Summarize() const override { return sessions_.Summarize(); }
  absl::Status CloseSession(std::string_view handle) override { return sessions_.Close(handle); }

  std::vector<SessionSummary> EndSessions(const std::function<bool(const SessionSummary&)>& chosen,
                                          const absl::Status& reason) override {
    return sessions_.End(chosen, reason);
  }

  const std::shared_ptr<Account>& default_account() const override { return default_account_; }
  DeviceDescription device() const override { return machine_->device().description(); }
  std::vector<Fallback> fallbacks() const override { return machine_->device().fallbacks(); }
  const Heap& heap() const override { return machine_->heap(); }
  absl::Status health() const override { return machine_->health(); }

 private:
  void EvictIdleStates() {
    const std::chrono::milliseconds delay = machine_->options().evict_idle_after;
    if (delay.count() == 0) return;
    std::vector<std::shared_ptr<MemoryOwner>> idle;
    for (const std::shared_ptr<SessionState>& state : sessions_.States()) {
      if (state->activity().IdleTime() > delay) idle.push_back(state->owner());
    }
    machine_->EvictSome(idle);
  }

  void KeepHouse(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any wake;
    while (
        !wake.wait_for(lock, stop, kHousekeepingInterval, [&] { return stop.stop_requested(); })) {
      EvictIdleStates();
      machine_->TrimIfDue();
    }
  }

  const std::unique_ptr<Machine> machine_;
  const std::shared_ptr<Account> default_account_;
  SessionTable sessions_;
  std::jthread housekeeper_;  // Last, so that it stops first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(std::unique_ptr<Device> device,
                                                       EngineOptions options) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Machine> machine,
                         Machine::Create(std::move(device), std::move(options)));
  return std::make_unique<LocalEngine>(std::move(machine));
}

absl::Status Engine::UnknownSession() {
  return absl::AbortedError(
      "Session is not found: perhaps the server has restarted without saving it, as after a crash. "
      "Its variables are gone, and so are its tables, queues and iterators; create a new session.");
}

}  // namespace berth
