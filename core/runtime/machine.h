#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/base/lru_cache.h"
#include "core/base/mutex.h"
#include "core/memory/heap.h"
#include "core/runtime/device_turn.h"
#include "core/runtime/engine.h"

namespace berth {

// A constant of some programs. Its copy on the device is made when first needed, by the holder of
// the turn, and dropped when memory is short.
struct DeviceConstant {
  HostTensor contents;
  std::shared_ptr<Buffer> buffer;
};

// What all sessions share: the device, its heap, and the caches. Thread-safe.
class Machine {
 public:
  static absl::StatusOr<std::unique_ptr<Machine>> Create(std::unique_ptr<Device> device,
                                                         EngineOptions options);

  Device& device() const { return *device_; }
  bool is_cpu() const { return is_cpu_; }
  Heap& heap() const { return *heap_; }
  DeviceTurn& turn() { return turn_; }
  const EngineOptions& options() const { return options_; }

  absl::StatusOr<std::shared_ptr<Kernel>> KernelFor(const KernelSpec& spec);

  // Programs that are given the same tensor share one copy.
  std::shared_ptr<DeviceConstant> ConstantFor(const HostTensor& contents);

  void Log(std::string_view line) const;

  absl::Status health() const;
  void MarkLost(absl::Status cause);

  // Moves some of these owners' buffers to the host: as many as others can bear to wait for.
  void EvictSome(const std::vector<std::shared_ptr<MemoryOwner>>& owners);

  // Gives free pages back to the system if that was asked for, or if the device has been idle.
  void RequestTrim() { trim_requested_ = true; }
  void TrimIfDue();

 private:
  Machine(std::unique_ptr<Device> device, EngineOptions options);

  void DropConstants();

  // Runs the server's own work with the turn.
  void WithTurn(absl::FunctionRef<absl::Status()> work);

  const std::unique_ptr<Device> device_;
  const bool is_cpu_;
  const EngineOptions options_;
  std::unique_ptr<Heap> heap_;
  DeviceTurn turn_;
  DeviceShare housekeeping_;
  std::atomic<bool> trim_requested_ = false;
  int64_t allocations_at_trim_ = 0;

  mutable Mutex mutex_;
  LruCache<std::string, std::shared_ptr<Kernel>> kernels_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<const void*, std::weak_ptr<DeviceConstant>> constants_
      ABSL_GUARDED_BY(mutex_);
  size_t sweep_constants_at_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status health_ ABSL_GUARDED_BY(mutex_);
};

inline CompilerOptions CompilerOptionsFor(const Machine& machine, const SessionOptions& session) {
  return {.disabled_passes = session.disabled_passes | machine.options().disabled_passes,
          .verifies_each_pass = machine.options().verifies_each_pass,
          .allow_tf32 = !machine.is_cpu() && session.precision.allow_tf32};
}

}  // namespace berth
