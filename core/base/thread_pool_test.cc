#include "core/base/thread_pool.h"

#include <latch>

#include "gtest/gtest.h"

namespace berth {
namespace {

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int count = 0; count < 300; ++count) {
      std::vector<int> runs(count);
      pool.Run(count, [&](int64_t task, int /*thread*/) { ++runs[task]; });
      EXPECT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

TEST(ThreadPoolTest, WakesEveryWorkerAndGivesEachItsOwnNumber) {
  ThreadPool pool(4);
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::latch all_running(4);
  std::vector<int> tasks_of_thread(4);
  pool.Run(4, [&](int64_t /*task*/, int thread) {
    ++tasks_of_thread[thread];
    all_running.arrive_and_wait();
  });
  EXPECT_EQ(tasks_of_thread, std::vector<int>(4, 1));
}

TEST(ThreadPoolTest, OthersTakeTheShareOfAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::latch others_done(99);
  std::atomic<int> before_first = 0;
  pool.Run(100, [&](int64_t task, int /*thread*/) {
    if (task == 0) return others_done.wait();
    ++before_first;
    others_done.count_down();
  });
  EXPECT_EQ(before_first, 99);
}

}  // namespace
}  // namespace berth
