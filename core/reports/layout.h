#pragma once

#include "proto/berth/v1/memory.pb.h"

namespace berth {

// The sentences and tables of a report, for a terminal, a page and a notebook alike.
v1::ReportLayout LayOut(const v1::MemoryReport& report);

// For a report that leaves the process.
inline v1::MemoryReport WithLayout(v1::MemoryReport report) {
  *report.mutable_layout() = LayOut(report);
  return report;
}

}  // namespace berth
