#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddConversionOps(OpTable& ops);
void AddExampleOps(OpTable& ops);

// Examples, CSV, numbers and raw bytes, from strings and to them.
inline void AddParsingOps(OpTable& ops) {
  AddConversionOps(ops);
  AddExampleOps(ops);
}

}  // namespace berth
