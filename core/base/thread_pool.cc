#include "core/base/thread_pool.h"

#include <algorithm>
#include <chrono>

namespace berth {
namespace {

constexpr uint32_t kOpen = 1;
constexpr uint32_t kOneMember = 2;

// Long enough to bridge the serial work between the loops of a step.
constexpr std::chrono::microseconds kSpinTime{100};

// A caller that waits this long for a worker, and longer than it worked itself, concludes that the
// worker lost its core. It then works alone for a multiple of that wait, which bounds the share of
// time that such waits can take.
constexpr std::chrono::milliseconds kLongWait{1};
constexpr int kAloneFactor = 4;
constexpr std::chrono::milliseconds kLongestAlone{500};

// Returns the value of `word` once it differs from `old`.
uint32_t AwaitChange(const std::atomic<uint32_t>& word, uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (const uint32_t value = word.load(std::memory_order_acquire); value != old) return value;
      __builtin_ia32_pause();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  word.wait(old);
  return word.load();
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads) {
  for (int thread = 1; thread < threads; ++thread) {
    workers_.emplace_back([this, thread] { Serve(thread); });
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::Run(int64_t count, Task task) {
  const bool shares = count > 1 && !workers_.empty();
  const Clock::time_point start = shares ? Clock::now() : Clock::time_point();
  if (!shares || start < alone_until_) {
    for (int64_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  const auto boundary = [&](int thread) { return (count * thread + threads() - 1) / threads(); };
  for (int thread = 0; thread < threads(); ++thread) {
    shares_[thread].next.store(boundary(thread), std::memory_order_relaxed);
    shares_[thread].end = boundary(thread + 1);
  }
  task_ = &task;
  members_.store(kOpen, std::memory_order_release);
  ++generation_;
  generation_.notify_all();

  RunTasks(0);
  uint32_t members = members_ -= kOpen;
  if (members == 0) return;
  const Clock::time_point idle_since = Clock::now();
  while (members != 0) members = AwaitChange(members_, members);
  const Clock::time_point end = Clock::now();
  if (const auto waited = end - idle_since; waited > kLongWait && waited > idle_since - start) {
    alone_until_ = end + std::min<Clock::duration>(kAloneFactor * waited, kLongestAlone);
  }
}

void ThreadPool::Serve(int thread) {
  uint32_t generation = 0;
  while (true) {
    generation = AwaitChange(generation_, generation);
    if (stopping_) return;
    if (!TryJoin()) continue;
    RunTasks(thread);
    if ((members_ -= kOneMember) == 0) members_.notify_one();
  }
}

bool ThreadPool::TryJoin() {
  uint32_t members = members_.load();
  while ((members & kOpen) != 0) {
    if (members_.compare_exchange_weak(members, members + kOneMember)) return true;
  }
  return false;
}

void ThreadPool::RunTasks(int thread) {
  for (int turn = 0; turn < threads(); ++turn) {
    Share& share = shares_[(thread + turn) % threads()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t next = share.next.fetch_add(1, std::memory_order_relaxed);
      if (next < share.end) (*task_)(next, thread);
    }
  }
}

}  // namespace berth
