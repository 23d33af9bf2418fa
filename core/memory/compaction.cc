#include "core/memory/compaction.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "absl/container/btree_set.h"

namespace berth {
namespace {

// Each attempt to empty a window costs a pass over the holes, so only the cheapest few are tried.
constexpr size_t kWindowsToTry = 8;

// Extents [begin, end).
struct Window {
  size_t begin = 0;
  size_t end = 0;
  int64_t used_bytes = 0;
  int64_t free_bytes = 0;

  void Count(const Extent& extent, int64_t sign) {
    (extent.state == Extent::kHole ? free_bytes : used_bytes) += sign * extent.bytes;
  }
};

bool Cheaper(const Window& a, const Window& b) {
  return std::tie(a.used_bytes, a.begin, a.end) < std::tie(b.used_bytes, b.begin, b.end);
}

// For each end, the shortest window that is large enough, if there is one.
template <typename Predicate>
std::vector<Window> ShortestWindows(std::span<const Extent> extents, Predicate large_enough) {
  std::vector<Window> windows;
  Window window;
  for (const Extent& extent : extents) {
    ++window.end;
    window.Count(extent, 1);
    while (window.begin + 1 < window.end) {
      Window shorter = window;
      shorter.Count(extents[shorter.begin++], -1);
      if (!large_enough(shorter)) break;
      window = shorter;
    }
    if (large_enough(window)) windows.push_back(window);
  }
  return windows;
}

Compaction Slide(std::span<const Extent> extents, const Window& window) {
  Compaction plan{.moved_bytes = window.used_bytes};
  for (size_t i = window.begin; i < window.end; ++i) {
    if (extents[i].state == Extent::kMovable) plan.moves.push_back({.from = i});
  }
  return plan;
}

// Best fit, largest first, into holes that neither lie in the window nor touch it.
std::optional<Compaction> Empty(std::span<const Extent> extents, const Window& window) {
  absl::btree_set<std::pair<int64_t, size_t>> holes;
  for (size_t i = 0; i < extents.size(); ++i) {
    const bool apart = i + 1 < window.begin || i > window.end;
    if (apart && extents[i].state == Extent::kHole) holes.emplace(extents[i].bytes, i);
  }
  Compaction plan = Slide(extents, window);
  const auto size_of = [&](const Compaction::Move& move) { return extents[move.from].bytes; };
  std::ranges::stable_sort(plan.moves, std::greater(), size_of);
  for (Compaction::Move& move : plan.moves) {
    const auto found = holes.lower_bound({size_of(move), 0});
    if (found == holes.end()) return std::nullopt;
    const auto [room, index] = *found;
    holes.erase(found);
    holes.emplace(room - size_of(move), index);
    move.to = index;
  }
  return plan;
}

}  // namespace

std::optional<Compaction> PlanCompaction(std::span<const Extent> extents, int64_t bytes) {
  const std::vector<Window> slides =
      ShortestWindows(extents, [&](const Window& window) { return window.free_bytes >= bytes; });
  const auto slide = std::ranges::min_element(slides, Cheaper);

  std::vector<Window> windows = ShortestWindows(extents, [&](const Window& window) {
    return window.free_bytes + window.used_bytes >= bytes;
  });
  const size_t count = std::min(windows.size(), kWindowsToTry);
  std::ranges::partial_sort(windows, windows.begin() + count, Cheaper);
  for (const Window& window : std::span(windows).first(count)) {
    if (slide != slides.end() && slide->used_bytes <= window.used_bytes) break;
    if (std::optional<Compaction> plan = Empty(extents, window)) return plan;
  }
  if (slide == slides.end()) return std::nullopt;
  return Slide(extents, *slide);
}

}  // namespace berth
