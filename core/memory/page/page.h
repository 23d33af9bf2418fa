#pragma once

#include <string>

#include "proto/berth/v1/memory.pb.h"

namespace berth {

// One HTML page that needs nothing else: the verdict, the address map, memory over the step and
// the tables by owner. Names in the report stay text, whatever markup they hold.
std::string MemoryPage(const v1::MemoryReport& report);

}  // namespace berth
