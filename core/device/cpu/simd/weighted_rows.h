#pragma once

#include <cstdint>

#include "core/tensor/dtype.h"

namespace berth::cpu {

// One matrix of a weighted Gather.
struct WeightedRows {
  const float* source;  // [rows, columns]
  const void* indices;
  DType index_type;
  const float* weights;
  int64_t rows;
  int64_t columns;
  int64_t taps;
};

// Writes the output's rows [first, last). `output` is the first of them.
using SumWeightedRows = void (*)(const WeightedRows& rows, int64_t first, int64_t last,
                                 float* output);

SumWeightedRows FindSumWeightedRows();

// A row of a weighted Scatter.
struct WeightedUpdate {
  const float* source;
  float* target;
  float weight;
};

using AddWeightedRows = void (*)(const WeightedUpdate* updates, int64_t count, int64_t columns);

AddWeightedRows FindAddWeightedRows();

}  // namespace berth::cpu
