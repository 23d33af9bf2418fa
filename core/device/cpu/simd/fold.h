#pragma once

#include <cstdint>

#include "core/ir/primitive.h"

namespace berth::cpu {

// Vector code that combines the values of a block whose columns are adjacent. The order depends on
// the block's shape only.
struct Fold {
  // With `accumulate`, each result is combined with what `totals` holds instead of replacing it.
  using Function = void (*)(const void* values, int64_t row_stride, int64_t rows, int64_t columns,
                            void* totals, bool accumulate);

  Function each_row;
  Function each_column;

  // Combines `count` values with as many totals, or copies them there.
  void Merge(const void* values, int64_t count, void* totals, bool accumulate = true) const {
    each_column(values, 0, 1, count, totals, accumulate);
  }
};

// For kSum, kProduct, kMin or kMax on a ComputeType.
Fold FindFold(Combiner combiner, DType dtype);

}  // namespace berth::cpu
