#include "core/memory/occupancy.h"

#include <algorithm>
#include <bit>

namespace berth {
namespace {

// Bounds the work for one buffer, which keeps planning near-linear.
constexpr int kMostPasses = 64;

}  // namespace

Occupancy::Occupancy(size_t time_count)
    : leaf_count_(std::bit_ceil(time_count)), nodes_(2 * leaf_count_) {}

int64_t Occupancy::Take(int64_t bytes, size_t first, size_t last) {
  inside_.clear();
  above_.clear();
  obstacles_.clear();
  for (size_t low = leaf_count_ + first, high = leaf_count_ + last + 1; low < high;
       low /= 2, high /= 2) {
    if (low % 2 == 1) inside_.push_back(&nodes_[low++]);
    if (high % 2 == 1) inside_.push_back(&nodes_[--high]);
  }
  for (size_t low = (leaf_count_ + first) / 2, high = (leaf_count_ + last) / 2; low > 0;
       low /= 2, high /= 2) {
    above_.push_back(&nodes_[low]);
    if (high != low) above_.push_back(&nodes_[high]);
  }
  for (const Node* node : above_) obstacles_.push_back(&node->throughout);
  for (const Node* node : inside_) obstacles_.push_back(&node->sometime);
  std::erase_if(obstacles_, [](const Ranges* ranges) { return ranges->empty(); });

  const int64_t offset = LowestFit(bytes);
  const Range range{offset, offset + bytes};
  for (Node* node : above_) Add(node->sometime, range);
  for (Node* node : inside_) {
    Add(node->throughout, range);
    Add(node->sometime, range);
  }
  return offset;
}

int64_t Occupancy::LowestFit(int64_t bytes) const {
  int64_t offset = 0;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const int64_t before = offset;
    for (const Ranges* ranges : obstacles_) {
      const auto next = std::ranges::upper_bound(*ranges, offset, {}, &Range::end);
      if (next != ranges->end() && next->begin < offset + bytes) offset = next->end;
    }
    if (offset == before) return offset;
  }
  for (const Ranges* ranges : obstacles_) offset = std::max(offset, ranges->back().end);
  return offset;
}

void Occupancy::Add(Ranges& ranges, Range range) {
  const auto first = std::ranges::lower_bound(ranges, range.begin, {}, &Range::end);
  auto end = first;
  for (; end != ranges.end() && end->begin <= range.end; ++end) {
    range = {std::min(range.begin, end->begin), std::max(range.end, end->end)};
  }
  if (first == end) {
    ranges.insert(first, range);
  } else {
    *first = range;
    ranges.erase(first + 1, end);
  }
}

}  // namespace berth
