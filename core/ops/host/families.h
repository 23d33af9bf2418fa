#pragma once

#include "core/ops/op_table.h"

// The parts of AddHostOps, each in the file of its name.

namespace berth {

void AddLoggingOps(OpTable& ops);
void AddRegexOps(OpTable& ops);
void AddStringJoinOps(OpTable& ops);
void AddSummaryOps(OpTable& ops);

}  // namespace berth
