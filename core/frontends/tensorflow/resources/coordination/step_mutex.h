#pragma once

#include <condition_variable>
#include <memory>

#include "core/base/mutex.h"
#include "core/ir/host_call.h"
#include "core/ir/resource.h"

namespace berth {

// The mutex of a critical section. Steps that wait for it are suspended. Thread-safe.
class StepMutex : public Resource {
 public:
  using Resource::Resource;

  // Holds a mutex until it is released or destroyed, so a step that fails lets go too.
  class Lock : public Object {
   public:
    explicit Lock(std::shared_ptr<StepMutex> held) : held_(std::move(held)) {}
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() override { Release(); }

    void Release();

   private:
    std::once_flag released_;
    const std::shared_ptr<StepMutex> held_;
  };

  // Fails if this step holds the mutex already, as it would wait for ever.
  static absl::StatusOr<std::shared_ptr<Lock>> Acquire(const std::shared_ptr<StepMutex>& self,
                                                       StepServices& step);

 private:
  Mutex mutex_;
  std::condition_variable freed_;
  const void* holder_ = nullptr;  // A step's identity.
};

}  // namespace berth
