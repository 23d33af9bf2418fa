#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/memory/tag.h"
#include "core/runtime/device_turn.h"

namespace berth {

class Storage;

// How many durations were of each length.
struct DurationCounts {
  static constexpr std::array kUpperBoundSeconds = {
      0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 120.0};

  void Add(std::chrono::nanoseconds duration);

  std::array<int64_t, kUpperBoundSeconds.size() + 1> counts = {};  // The last has no bound.
  double total_seconds = 0;
};

// One user of an engine: what they may take, and what they have taken. Thread-safe.
class Account {
 public:
  struct Terms {
    int64_t memory_quota_bytes = 0;  // On the device and evicted. 0 is none.
    double weight = 1;
    std::shared_ptr<const Storage> storage = nullptr;  // Null refuses all files.
    int64_t host_memory_quota_bytes = 0;               // 0 is half of what all sessions may have.
  };

  struct Usage {
    int64_t succeeded_steps = 0;
    int64_t failed_steps = 0;
    DurationCounts step_times;  // From arrival to end.
    DurationCounts waits;       // The part of each step that it spent waiting for the device.
  };

  // The one account of a server without users has no name, and all that sessions may have.
  Account(std::string name, Terms terms);

  const std::string& name() const { return memory_->name(); }
  const std::shared_ptr<MemoryOwner>& memory() const { return memory_; }
  const std::shared_ptr<HostBudget>& host_budget() const { return host_budget_; }
  DeviceShare& share() { return share_; }
  const DeviceShare& share() const { return share_; }
  std::shared_ptr<const Storage> storage() const;

  // A quota below what the user holds takes nothing away, but refuses more.
  void SetTerms(Terms terms);

  void RecordStep(bool succeeded, std::chrono::nanoseconds time, std::chrono::nanoseconds wait);
  Usage usage() const;

 private:
  const std::shared_ptr<MemoryOwner> memory_;
  const std::shared_ptr<HostBudget> host_budget_;
  DeviceShare share_;

  mutable Mutex mutex_;
  std::shared_ptr<const Storage> storage_ ABSL_GUARDED_BY(mutex_);
  Usage usage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
