#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace berth {

// A buffer that is live from instruction `first` to instruction `last`, both included.
struct BufferUse {
  int64_t bytes = 0;
  int64_t first = 0;
  int64_t last = 0;
};

// Sizes are rounded to kBufferAlignment. Sums that no device could hold saturate.
struct MemoryPlan {
  std::vector<int64_t> offsets;  // One for each use, in the same order.
  int64_t block_bytes = 0;
  int64_t live_bytes_bound = 0;  // The most that is live at once: no plan can take less.
  int64_t peak_instruction = 0;  // Where that is first reached.
};

// Gives each buffer an offset in one block. Buffers whose lifetimes overlap never share bytes, and
// equal inputs give equal plans. Takes near-linear time and touches no device.
//
// REQUIRES: bytes >= 0 and first <= last.
MemoryPlan PlanMemory(std::span<const BufferUse> uses);

// The bound and its instruction alone, without offsets or a block.
MemoryPlan MeasurePeak(std::span<const BufferUse> uses);

}  // namespace berth
