// Memory reports for the terminal. Each function returns whole lines.
#pragma once

#include <string>

#include "proto/berth/v1/memory.pb.h"

namespace berth {

// The device, and what is in use of the limit.
std::string FormatTotals(const v1::MemoryReport& report);

// The heap by address, a character for each equal part, and a legend. Empty without chunks.
std::string FormatMap(const v1::MemoryReport& report, bool colour);

// All that the report has: verdict, totals, map, owners, largest buffers and inferences.
std::string FormatReport(const v1::MemoryReport& report, bool colour);

}  // namespace berth
