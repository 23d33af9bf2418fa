#include "core/base/side_by_side.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "core/base/host_budget.h"

namespace berth {

void RunSideBySide(size_t count, int threads, absl::FunctionRef<void(size_t i)> work) {
  std::atomic<size_t> next = 0;
  const auto take_work = [&, budget = HostBudget::Current()] {
    const HostBudget::Scope on_budget(budget);
    for (size_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min<size_t>(threads, count)) helpers.emplace_back(take_work);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  }
  take_work();
}

}  // namespace berth
