#include "core/reports/report_tables.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "core/memory/tag.h"

namespace berth {
namespace {

constexpr int64_t kLargestBin = kBufferAlignment << 20;

// With more chunks than this, neighbours are merged until they are that part of the heap.
constexpr int64_t kChunksListed = 4096;

void SetBins(const std::vector<v1::MemoryChunk>& chunks, v1::MemoryReport& report) {
  std::map<int64_t, v1::MemoryBin> bins;
  for (const v1::MemoryChunk& chunk : chunks) {
    const uint64_t size = std::clamp(chunk.bytes(), kBufferAlignment, kLargestBin);
    v1::MemoryBin& bin = bins[static_cast<int64_t>(std::bit_floor(size))];
    if (chunk.in_use()) {
      bin.set_in_use_count(bin.in_use_count() + 1);
      bin.set_in_use_bytes(bin.in_use_bytes() + chunk.bytes());
    } else {
      bin.set_free_count(bin.free_count() + 1);
      bin.set_free_bytes(bin.free_bytes() + chunk.bytes());
    }
  }
  for (auto& [min_bytes, bin] : bins) {
    bin.set_min_bytes(min_bytes);
    *report.add_bins() = std::move(bin);
  }
}

bool MergeInto(v1::MemoryChunk& run, const v1::MemoryChunk& chunk, int64_t most_bytes) {
  if (!run.in_use() || !chunk.in_use() || run.bytes() + chunk.bytes() > most_bytes ||
      run.owner() != chunk.owner() || run.kind() != chunk.kind() ||
      run.region() != chunk.region()) {
    return false;
  }
  run.set_bytes(run.bytes() + chunk.bytes());
  run.set_requested_bytes(run.requested_bytes() + chunk.requested_bytes());
  run.set_count(std::max<int64_t>(run.count(), 1) + 1);
  if (run.name() != chunk.name()) run.clear_name();
  return true;
}

}  // namespace

void SetChunks(std::vector<v1::MemoryChunk> chunks, v1::MemoryReport& report) {
  SetBins(chunks, report);
  const int64_t merged_bytes =
      std::ssize(chunks) > kChunksListed ? chunks.back().offset() / kChunksListed : 0;
  v1::MemoryChunk* previous = nullptr;
  for (v1::MemoryChunk& chunk : chunks) {
    if (!chunk.in_use()) {
      report.set_largest_hole_bytes(std::max(report.largest_hole_bytes(), chunk.bytes()));
    } else if (chunk.requested_bytes() > 0) {
      report.set_padding_bytes(report.padding_bytes() + chunk.bytes() - chunk.requested_bytes());
    }
    if (previous != nullptr && MergeInto(*previous, chunk, merged_bytes)) continue;
    previous = report.add_chunks();
    *previous = std::move(chunk);
  }
}

std::string_view KindName(v1::MemoryKind kind) {
  switch (kind) {
    case v1::MEMORY_KIND_TEMPORARY:
      return "temporaries";
    case v1::MEMORY_KIND_VARIABLE:
      return "variables";
    case v1::MEMORY_KIND_OPTIMIZER_STATE:
      return "optimizer state";
    case v1::MEMORY_KIND_SAVED_ACTIVATION:
      return "saved activations";
    case v1::MEMORY_KIND_WORKSPACE:
      return "workspaces";
    case v1::MEMORY_KIND_CONSTANT:
      return "constants";
    case v1::MEMORY_KIND_FEED:
      return "feeds";
    case v1::MEMORY_KIND_CACHE:
      return "caches";
    default:
      return "in use";
  }
}

}  // namespace berth
