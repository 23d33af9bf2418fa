#include "core/reports/log/heap_map.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "absl/strings/str_cat.h"
#include "core/base/units.h"

namespace berth {
namespace {

// How far a size printed with two decimals may be off.
constexpr double kPrintedTolerance = 1.005;

// Padding is not worked out for smaller chunks: it would be lost in the rounding.
constexpr int64_t kSmallestPadded = kMiB;

void Append(HeapMap& map, int64_t bytes, bool in_use, int32_t region) {
  v1::MemoryChunk& chunk = map.chunks.emplace_back();
  chunk.set_offset(map.in_use_bytes + map.hole_bytes);
  chunk.set_bytes(bytes);
  chunk.set_in_use(in_use);
  chunk.set_region(region);
  (in_use ? map.in_use_bytes : map.hole_bytes) += bytes;
}

// Early versions name no regions and list the holes last, so a gap between two chunks is either a
// new region or a hole whose line is missing. The bins say how much of the latter to expect.
void LayOut(const AllocatorLog& log, HeapMap& map) {
  double unlisted = 0;
  if (!log.has_region_lines && !log.has_chunk_summary) {
    for (const AllocatorLog::Bin& bin : log.bins) unlisted += kPrintedTolerance * bin.free_bytes;
    for (const AllocatorLog::Chunk& chunk : log.chunks) unlisted -= chunk.in_use ? 0 : chunk.bytes;
  }
  int32_t region = 0;
  uint64_t end = log.chunks.empty() ? 0 : log.chunks[0].address;
  for (const AllocatorLog::Chunk& chunk : log.chunks) {
    const uint64_t gap = chunk.address - end;
    if (gap > 0 && static_cast<double>(gap) <= unlisted) {
      unlisted -= static_cast<double>(gap);
      Append(map, static_cast<int64_t>(gap), false, region);
      map.chunks.back().set_inferred(true);
      map.inferences.push_back(absl::StrCat("A hole of ",
                                            FormatExactBytes(map.chunks.back().bytes()),
                                            " is inferred from a gap between addresses."));
    } else if (!map.chunks.empty() && (gap > 0 || chunk.opens_region)) {
      ++region;
    }
    Append(map, chunk.bytes, chunk.in_use, region);
    if (chunk.in_use) map.chunks.back().set_name(chunk.op);
    end = chunk.address + chunk.bytes;
  }
}

// A bin gives what was asked for, which tells of a chunk if it is the bin's only one in use.
std::optional<int64_t> RequestedByBin(const AllocatorLog& log, const v1::MemoryChunk& chunk) {
  for (const AllocatorLog::Bin& bin : log.bins) {
    const bool alone = bin.min_bytes <= chunk.bytes() &&
                       chunk.bytes() <= kPrintedTolerance * bin.in_use_bytes &&
                       bin.in_use_bytes <= kPrintedTolerance * chunk.bytes();
    if (alone) return chunk.bytes() - (bin.in_use_bytes - bin.requested_bytes);
  }
  return std::nullopt;
}

// The first 'x' of a chunk tells where its contents end, to within one cell. Tensors come in few
// sizes, so the commonest size in that range is the best guess.
std::optional<int64_t> RequestedByPicture(const AllocatorLog& log, const HeapMap& map,
                                          const std::map<int64_t, int64_t>& size_counts,
                                          const v1::MemoryChunk& chunk) {
  if (!map.complete || log.picture.empty()) return std::nullopt;
  const double cell = static_cast<double>(map.in_use_bytes + map.hole_bytes) / log.picture.size();
  const size_t first = log.picture.find('x', static_cast<size_t>(chunk.offset() / cell) + 1);
  const double most = static_cast<double>(first) * cell - chunk.offset();
  if (first == std::string::npos || most >= chunk.bytes()) return std::nullopt;
  const auto likeliest = std::ranges::max_element(
      size_counts.upper_bound(std::llround(most - cell)),
      size_counts.upper_bound(std::llround(most)), {},
      [&](const auto& size) { return 2 * size.first > chunk.bytes() ? size.second : 0; });
  if (likeliest != size_counts.end() && likeliest->first <= most &&
      2 * likeliest->first > chunk.bytes()) {
    return likeliest->first;
  }
  return std::max(std::llround(most - cell / 2), std::llround(chunk.bytes() / 2.0));
}

void InferPadding(const AllocatorLog& log, HeapMap& map) {
  std::map<int64_t, int64_t> size_counts;
  for (const v1::MemoryChunk& chunk : map.chunks) ++size_counts[chunk.bytes()];
  bool from_picture = false;
  for (v1::MemoryChunk& chunk : map.chunks) {
    if (!chunk.in_use() || chunk.bytes() < kSmallestPadded) continue;
    std::optional<int64_t> requested = RequestedByBin(log, chunk);
    if (!requested) {
      requested = RequestedByPicture(log, map, size_counts, chunk);
      from_picture |= requested.has_value();
    }
    if (!requested || *requested <= 0 || *requested >= chunk.bytes()) continue;
    chunk.set_requested_bytes(*requested);
    chunk.set_inferred(true);
  }
  if (from_picture) {
    map.inferences.emplace_back(
        "Padding within a chunk is inferred from the x marks in the log's picture, each 1% of the "
        "heap, and from the sizes of other chunks.");
  }
}

}  // namespace

HeapMap MapHeap(const AllocatorLog& log) {
  HeapMap map;
  LayOut(log, map);
  // Without the totals, a list is whole if what comes before it and after it is there.
  map.complete =
      !map.chunks.empty() &&
      (log.in_use_bytes ? std::abs(map.in_use_bytes - *log.in_use_bytes) <= *log.in_use_bytes / 1000
                        : log.has_chunk_summary && !log.bins.empty());
  InferPadding(log, map);
  return map;
}

}  // namespace berth
