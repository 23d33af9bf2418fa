#include "core/frontends/tensorflow/resources/host/waiting.h"

#include <chrono>

#include "core/base/status.h"

namespace berth {

absl::Status Await(StepServices& step, std::unique_lock<std::mutex>& lock,
                   std::condition_variable& changed, absl::FunctionRef<bool()> ready) {
  // All waiters poll at the same ticks of the clock, so many of them wake the machine only once.
  using PollTick = std::chrono::duration<int64_t, std::ratio<50, 1000>>;
  const auto ready_soon = [&] {
    std::unique_lock waiting(*lock.mutex());
    const auto tick = std::chrono::floor<PollTick>(std::chrono::steady_clock::now());
    return changed.wait_until(waiting, tick + PollTick(1), ready);
  };
  while (!ready()) {
    lock.unlock();
    absl::Status status = step.Wait([&] {
      while (!ready_soon()) BERTH_RETURN_IF_ERROR(step.CheckCancelled());
      return absl::OkStatus();
    });
    // A client that gave up since the last poll must not be handed what it waited for.
    if (status.ok()) status = step.CheckCancelled();
    lock.lock();
    BERTH_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status OneAtATime::Run(StepServices& step, std::string_view what,
                             absl::FunctionRef<absl::Status()> work) {
  MutexLock lock(mutex_);
  if (holder_ == std::this_thread::get_id()) {
    return FailedPrecondition(what, " is used by one of its own functions, which cannot end");
  }
  BERTH_RETURN_IF_ERROR(Await(step, lock, released_, [&] { return holder_ == std::thread::id(); }));
  holder_ = std::this_thread::get_id();
  lock.Unlock();
  absl::Status status = work();
  lock.Relock();
  holder_ = {};
  released_.notify_all();
  return status;
}

}  // namespace berth
