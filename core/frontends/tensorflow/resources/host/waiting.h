#pragma once

#include <condition_variable>
#include <string_view>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/mutex.h"
#include "core/ir/host_call.h"

namespace berth {

// Returns once `ready` holds, or with the error that cancels the step. If it has to wait, the step
// is suspended and `lock` released meanwhile. `ready` is called under the lock, and whoever may
// make it true notifies `changed`.
absl::Status Await(StepServices& step, std::unique_lock<std::mutex>& lock,
                   std::condition_variable& changed, absl::FunctionRef<bool()> ready);

// Lets one step at a time do work that may itself suspend, which a mutex would turn into a
// deadlock over the device. The others wait suspended.
class OneAtATime {
 public:
  // `what` names the thing in the error for work that asks for its own turn again.
  absl::Status Run(StepServices& step, std::string_view what,
                   absl::FunctionRef<absl::Status()> work);

 private:
  Mutex mutex_;
  std::condition_variable released_;
  std::thread::id holder_;
};

}  // namespace berth
