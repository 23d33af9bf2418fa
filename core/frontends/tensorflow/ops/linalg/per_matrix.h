#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth::linalg {

// The most elements in one matrix: those of 16384 by 16384, which take 2 GiB while it is worked on.
inline constexpr int64_t kMaxMatrixElements = int64_t{1} << 28;

using MatrixFunction = std::function<Results(Matrices inputs)>;

// Emits a host instruction that calls `function` for each matrix of the `inputs`: floats of one
// type, whose leading axes broadcast. Each result has those axes, then its entry of `results`.
// The function must give a matrix with as many elements for each.
absl::StatusOr<std::vector<Value>> PerMatrix(OpContext& op, std::vector<Value> inputs,
                                             const std::vector<Shape>& results,
                                             MatrixFunction function);

}  // namespace berth::linalg
