#pragma once

#include "core/ops/op_table.h"

// The parts of AddHostOps, each in the file of its name.

namespace berth {

void AddBucketOps(OpTable& ops);
void AddConversionOps(OpTable& ops);
void AddExampleOps(OpTable& ops);
void AddImageFileOps(OpTable& ops);
void AddLoggingOps(OpTable& ops);
void AddNGramOps(OpTable& ops);
void AddQueueOps(OpTable& ops);
void AddReaderOps(OpTable& ops);
void AddRegexOps(OpTable& ops);
void AddStringJoinOps(OpTable& ops);
void AddSummaryOps(OpTable& ops);
void AddTableOps(OpTable& ops);
void AddTextOps(OpTable& ops);
void AddUnicodeOps(OpTable& ops);

}  // namespace berth
