#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddBucketOps(OpTable& ops);
void AddNGramOps(OpTable& ops);
void AddRegexOps(OpTable& ops);
void AddStringJoinOps(OpTable& ops);
void AddTextOps(OpTable& ops);
void AddUnicodeOps(OpTable& ops);

// Hashes, splits, joins, patterns and Unicode.
inline void AddStringOps(OpTable& ops) {
  AddBucketOps(ops);
  AddNGramOps(ops);
  AddRegexOps(ops);
  AddStringJoinOps(ops);
  AddTextOps(ops);
  AddUnicodeOps(ops);
}

}  // namespace berth
