#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Printing and assertions, summaries, strings, parsers, lookup tables, queues and readers.
void AddHostOps(OpTable& ops);

}  // namespace berth
