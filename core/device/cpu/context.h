#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "core/base/thread_pool.h"
#include "core/device/device.h"

namespace berth::cpu {

constexpr int64_t CeilDiv(int64_t x, int64_t y) { return (x + y - 1) / y; }
constexpr int64_t RoundUp(int64_t x, int64_t multiple) { return CeilDiv(x, multiple) * multiple; }

// Work is counted in simple vectorized operations on one element, of which a core does about 30 in
// a nanosecond. Less than this is not worth handing to another thread.
inline constexpr int64_t kTaskWork = int64_t{1} << 17;

// The work of bringing one byte through the caches.
inline constexpr int64_t kByteWork = 1;

// What the kernels of one device share.
class Context {
 public:
  explicit Context(int threads);

  ThreadPool& pool() { return *pool_; }

  // For kernels that run within a task of another. Its maps and reductions are thread-safe.
  Context& serial() { return serial_ == nullptr ? *this : *serial_; }

  // Memory that belongs to a thread of the pool as its stack does, for blocks that stay in cache.
  static constexpr int64_t kScratchBytes = 512 << 10;
  void* scratch(int thread) { return &scratch_[thread]; }

  // How many tasks to make of `count` items that take `work` in all.
  int64_t TaskCount(int64_t count, int64_t work) const {
    const int64_t most = pool_->threads() == 1 ? 1 : pool_->threads() * int64_t{16};
    return std::clamp<int64_t>(work / kTaskWork, 1, std::min(count, most));
  }

  // Calls `body(first, last)` on `tasks` ranges that together make [0, count).
  template <typename Body>
  void ForEachRange(int64_t count, int64_t tasks, const Body& body) {
    if (tasks == 1) return body(int64_t{0}, count);
    pool_->Run(tasks, [&](int64_t task, int /*thread*/) {
      body(count * task / tasks, count * (task + 1) / tasks);
    });
  }

  // The earliest since the last synchronization.
  std::optional<Fault>& fault() { return fault_; }

 private:
  struct alignas(4096) Scratch {
    std::byte bytes[kScratchBytes];
  };

  std::unique_ptr<ThreadPool> pool_;
  std::unique_ptr<Scratch[]> scratch_;
  std::unique_ptr<Context> serial_;  // Null if this has one thread.
  std::optional<Fault> fault_;
};

// A kernel that has finished when Launch returns. It runs with subnormal floats flushed to zero,
// and does nothing while a fault is pending if it is one of those that may write to a variable.
class CpuKernel : public Kernel {
 public:
  absl::Status Launch(const LaunchArguments& arguments) final;

 protected:
  enum class OnFault : bool { kRun, kSkip };

  explicit CpuKernel(Context& context, OnFault on_fault = OnFault::kRun)
      : context_(context), on_fault_(on_fault) {}

  Context& context() const { return context_; }

 private:
  virtual absl::Status Run(const LaunchArguments& arguments) = 0;

  Context& context_;
  OnFault on_fault_;
};

}  // namespace berth::cpu
