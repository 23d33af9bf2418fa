#include "core/memory/planner.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "core/memory/arena.h"
#include "core/memory/occupancy.h"
#include "core/memory/tag.h"

namespace berth {
namespace {

constexpr int64_t kSaturated = AlignedBytes(std::numeric_limits<int64_t>::max());

// A plan within 1/32 of the bound ends the search, and so do these limits on its cost.
constexpr int64_t kBoundPerWastedByte = 32;
constexpr size_t kPlacementsPerOrder = 8192;
constexpr size_t kMostRounds = 16;

using Uses = std::span<const BufferUse>;
using Order = std::vector<size_t>;
using Offsets = std::vector<int64_t>;

// The indices of the uses that take memory, by ascending key.
template <typename Key>
Order SortedBy(Uses uses, Key key) {
  Order order(uses.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return uses[i].bytes == 0; });
  std::ranges::stable_sort(order, {}, [&](size_t i) { return key(uses[i]); });
  return order;
}

// Calls `begin` and `end` for each use, in the order of time. Of those that begin together, the
// longest-lived comes first.
template <typename Begin, typename End>
void Sweep(Uses uses, Begin begin, End end) {
  const Order by_last = SortedBy(uses, [](const BufferUse& use) { return use.last; });
  auto ending = by_last.begin();
  for (const size_t i :
       SortedBy(uses, [](const BufferUse& use) { return std::pair(use.first, -use.last); })) {
    while (uses[*ending].last < uses[i].first) end(*ending++);
    begin(i);
  }
}

// What a best-fit allocator would do as the program runs. Quick, and tight when sizes repeat.
Offsets PlaceInTime(Uses uses) {
  Arena arena;
  std::vector<Chunk*> chunks(uses.size());
  Offsets offsets(uses.size());
  const auto allocate = [&](size_t i) {
    const int64_t size = AlignedBytes(uses[i].bytes);
    Chunk* hole = arena.BestFit(size);
    chunks[i] = arena.Take(hole != nullptr ? hole : arena.GrowToFit(size), size);
    offsets[i] = chunks[i]->offset;
  };
  Sweep(uses, allocate, [&](size_t i) { arena.Release(chunks[i]); });
  return offsets;
}

// Gives each use in turn the lowest offset that is free for its whole life.
Offsets PlaceInOrder(Uses uses, const Order& order) {
  // Two lives overlap only if one holds the other's start, so no other times matter.
  std::vector<int64_t> starts;
  for (const size_t i : order) starts.push_back(uses[i].first);
  std::ranges::sort(starts);
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  const auto time_of = [&](int64_t instruction) {
    return std::ranges::upper_bound(starts, instruction) - starts.begin() - 1;
  };
  Occupancy occupancy(starts.size());
  Offsets offsets(uses.size());
  for (const size_t i : order) {
    offsets[i] =
        occupancy.Take(AlignedBytes(uses[i].bytes), time_of(uses[i].first), time_of(uses[i].last));
  }
  return offsets;
}

Order LargestFirst(Uses uses) {
  return SortedBy(uses,
                  [](const BufferUse& use) { return std::pair(-use.bytes, use.first - use.last); });
}

// Saved activations nest, so this stacks them without gaps.
Order LongestFirst(Uses uses) {
  return SortedBy(uses,
                  [](const BufferUse& use) { return std::pair(use.first - use.last, -use.bytes); });
}

// Keeps the offsets if they improve the plan. Returns whether the plan is now good enough.
bool Offer(Uses uses, const Offsets& offsets, MemoryPlan& plan) {
  int64_t block_bytes = 0;
  for (size_t i = 0; i < uses.size(); ++i) {
    block_bytes = std::max(block_bytes, offsets[i] + AlignedBytes(uses[i].bytes));
  }
  if (block_bytes < plan.block_bytes) {
    plan.offsets = offsets;
    plan.block_bytes = block_bytes;
  }
  return plan.block_bytes - plan.live_bytes_bound <= plan.live_bytes_bound / kBoundPerWastedByte;
}

}  // namespace

MemoryPlan MeasurePeak(Uses uses) {
  MemoryPlan plan;
  __int128 live = 0;
  const auto begin = [&](size_t i) {
    live += AlignedBytes(uses[i].bytes);
    const auto saturated = static_cast<int64_t>(std::min<__int128>(live, kSaturated));
    if (saturated <= plan.live_bytes_bound) return;
    plan.live_bytes_bound = saturated;
    plan.peak_instruction = uses[i].first;
  };
  Sweep(uses, begin, [&](size_t i) { live -= AlignedBytes(uses[i].bytes); });
  return plan;
}

MemoryPlan PlanMemory(Uses uses) {
  MemoryPlan plan = MeasurePeak(uses);
  plan.offsets.resize(uses.size());
  plan.block_bytes = kSaturated;
  int64_t total = 0;
  for (const BufferUse& use : uses) total = std::min(total + AlignedBytes(use.bytes), kSaturated);
  if (total == kSaturated || Offer(uses, PlaceInTime(uses), plan)) return plan;

  // Whatever ends above the bound goes first in the next round.
  std::array orders = {LargestFirst(uses), LongestFirst(uses)};
  const size_t rounds = std::clamp<size_t>(kPlacementsPerOrder / uses.size(), 1, kMostRounds);
  for (size_t round = 0; round < rounds; ++round) {
    for (Order& order : orders) {
      const Offsets offsets = PlaceInOrder(uses, order);
      if (Offer(uses, offsets, plan)) return plan;
      std::ranges::stable_partition(
          order, [&](size_t i) { return offsets[i] + uses[i].bytes > plan.live_bytes_bound; });
    }
  }
  return plan;
}

}  // namespace berth
