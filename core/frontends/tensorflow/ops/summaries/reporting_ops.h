#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddLoggingOps(OpTable& ops);
void AddSummaryOps(OpTable& ops);

// Printing, assertions and summaries.
inline void AddReportingOps(OpTable& ops) {
  AddLoggingOps(ops);
  AddSummaryOps(ops);
}

}  // namespace berth
