#include "core/memory/planner.h"

#include <algorithm>
#include <map>
#include <random>

#include "core/memory/tag.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using Uses = std::vector<BufferUse>;

// Replays the program and checks that what is live never overlaps.
void ExpectSound(const Uses& uses, const MemoryPlan& plan) {
  std::multimap<std::pair<int64_t, bool>, size_t> events;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].bytes == 0) continue;
    events.insert({{uses[i].first, false}, i});
    events.insert({{uses[i].last, true}, i});
  }
  std::map<int64_t, int64_t> begin_by_end;
  for (const auto& [when, i] : events) {
    const int64_t end = plan.offsets[i] + AlignedBytes(uses[i].bytes);
    if (when.second) {
      begin_by_end.erase(end);
      continue;
    }
    const auto next = begin_by_end.upper_bound(plan.offsets[i]);
    ASSERT_TRUE(next == begin_by_end.end() || next->second >= end) << "buffer " << i;
    ASSERT_EQ(plan.offsets[i] % kBufferAlignment, 0);
    ASSERT_LE(end, plan.block_bytes);
    begin_by_end[end] = plan.offsets[i];
  }
}

// Each layer has scratch, a saved output, a gradient for the layer before and one for its weights,
// which is applied at once or at the end.
Uses TrainingStep(int layers, bool late_updates, std::mt19937& random) {
  Uses uses;
  const int64_t end = 6 * layers;
  for (int64_t layer = 0; layer < layers; ++layer) {
    const int64_t activation = int64_t{4096} * (1 + random() % 3) << random() % 5;
    const int64_t weights = int64_t{1024} * (1 + random() % 200);
    const int64_t forward = 3 * layer;
    const int64_t backward = end - forward - 3;
    uses.push_back({activation * static_cast<int64_t>(1 + random() % 4), forward, forward + 1});
    uses.push_back({activation, forward + 1, backward + 1});
    uses.push_back({64, forward + 2, backward});
    uses.push_back({activation, backward, backward + 3});
    uses.push_back({weights, backward + 1, late_updates ? end : backward + 2});
  }
  return uses;
}

TEST(Planner, ReusesBytesOnlyAfterTheLastUse) {
  const Uses uses = {{1000, 0, 1}, {1, 1, 2}, {1024, 2, 2}, {0, 0, 9}};
  const MemoryPlan plan = PlanMemory(uses);
  EXPECT_EQ(plan.offsets, (std::vector<int64_t>{0, 1024, 0, 0}));
  EXPECT_EQ(plan.block_bytes, 1280);
  EXPECT_EQ(plan.live_bytes_bound, 1280);
  EXPECT_EQ(plan.peak_instruction, 1);
  EXPECT_EQ(PlanMemory({}).block_bytes, 0);
}

TEST(Planner, SaturatesOnAbsurdSizes) {
  const MemoryPlan plan = PlanMemory(Uses(100, {INT64_MAX, 0, 0}));
  EXPECT_EQ(plan.block_bytes, AlignedBytes(INT64_MAX));
  EXPECT_EQ(plan.live_bytes_bound, plan.block_bytes);
}

TEST(Planner, StaysWithinFivePercentOfTheBoundOnTrainingSteps) {
  std::mt19937 random(1);
  for (const int layers : {3, 5, 10, 20, 50, 100, 1000, 20000}) {
    for (const bool late_updates : {false, true}) {
      const Uses uses = TrainingStep(layers, late_updates, random);
      const MemoryPlan plan = PlanMemory(uses);
      ExpectSound(uses, plan);
      EXPECT_LE(plan.block_bytes, 1.05 * plan.live_bytes_bound) << layers << " " << late_updates;
    }
  }
}

TEST(Planner, IsSoundOnRandomLifetimes) {
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    Uses uses(round * round);
    for (BufferUse& use : uses) {
      use.bytes = random() % 100000;
      use.first = random() % 200;
      use.last = use.first + random() % (1 + round);
    }
    ExpectSound(uses, PlanMemory(uses));
  }
}

}  // namespace
}  // namespace berth
