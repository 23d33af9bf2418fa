#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace berth {

// Runs the tasks of one loop at a time on the caller and on a fixed set of workers.
//
// Each thread starts on its own share of the tasks, so that a loop which is repeated finds its data
// in the same caches, and then takes what others have not begun. So the caller never waits for a
// worker to wake, and after one has lost its core in a task, the caller works alone for a while.
// Idle workers spin briefly and then sleep. They inherit the floating-point mode of the thread that
// made the pool.
class ThreadPool {
 public:
  // Takes the task's number and the running thread's, which is 0 for the caller.
  using Task = absl::FunctionRef<void(int64_t task, int thread)>;

  // `threads` includes the caller. REQUIRES: it is positive.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int threads() const { return static_cast<int>(shares_.size()); }

  // Runs tasks 0 to `count` - 1 and returns when all are done.
  // REQUIRES: one caller at a time, which is not itself in a task of this pool.
  void Run(int64_t count, Task task);

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr int kCacheLine = 64;

  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void Serve(int thread);
  bool TryJoin();
  void RunTasks(int thread);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  Clock::time_point alone_until_;

  // Changes when there is a new loop, or the pool is stopping.
  alignas(kCacheLine) std::atomic<uint32_t> generation_ = 0;

  // Whether workers may join the current loop (the low bit), and how many are in it (the rest).
  std::atomic<uint32_t> members_ = 0;

  std::atomic<bool> stopping_ = false;
  const Task* task_ = nullptr;
};

}  // namespace berth
