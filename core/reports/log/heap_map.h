#pragma once

#include <string>
#include <vector>

#include "core/reports/log/allocator_log.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {

// The chunks of a log, with its regions laid end to end.
struct HeapMap {
  std::vector<v1::MemoryChunk> chunks;
  int64_t in_use_bytes = 0;
  int64_t hole_bytes = 0;
  bool complete = false;  // No chunk is missing.
  std::vector<std::string> inferences;
};

// Also works out holes whose lines were cut off, and how much of each large chunk is padding.
HeapMap MapHeap(const AllocatorLog& log);

}  // namespace berth
