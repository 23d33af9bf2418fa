#pragma once

#include "core/reports/log/allocator_log.h"
#include "core/reports/log/heap_map.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {

// Why TensorFlow refused the request. `report` has everything but the verdict; a limit of 0 says
// that the totals are not known.
v1::MemoryVerdict JudgeLog(const AllocatorLog& log, const HeapMap& map,
                           const v1::MemoryReport& report);

}  // namespace berth
