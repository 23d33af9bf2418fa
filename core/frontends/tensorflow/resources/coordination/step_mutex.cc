#include "core/frontends/tensorflow/resources/coordination/step_mutex.h"

#include "core/frontends/tensorflow/resources/host/waiting.h"

namespace berth {

void StepMutex::Lock::Release() {
  std::call_once(released_, [this] {
    const MutexLock lock(held_->mutex_);
    held_->holder_ = nullptr;
    held_->freed_.notify_all();
  });
}

absl::StatusOr<std::shared_ptr<StepMutex::Lock>> StepMutex::Acquire(
    const std::shared_ptr<StepMutex>& self, StepServices& step) {
  MutexLock lock(self->mutex_);
  if (self->holder_ == step.identity()) {
    return FailedPrecondition("the step holds mutex '", self->name(), "' and asks for it again");
  }
  BERTH_RETURN_IF_ERROR(Await(step, lock, self->freed_, [&] { return self->holder_ == nullptr; }));
  self->holder_ = step.identity();
  return std::make_shared<Lock>(self);
}

}  // namespace berth
