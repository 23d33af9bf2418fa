#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth::linalg {

// The most elements in one matrix: those of 16384 by 16384, which take 2 GiB while it is worked on.
inline constexpr int64_t kMaxMatrixElements = int64_t{1} << 28;

template <typename S>
using FunctionOf = std::function<Results<S>(Matrices<S> inputs)>;

// A generic lambda, for each type of element. One that takes only complex matrices is given real
// ones so too, and their results are the real parts.
struct MatrixFunction {
  template <std::invocable<Matrices<Complex>> Lambda>
  MatrixFunction(Lambda lambda) : of_complex(lambda) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::invocable<Lambda, Matrices<double>>) {
      of_float = lambda;
      of_double = lambda;
    }
  }

  FunctionOf<Complex> of_complex;
  FunctionOf<float> of_float;
  FunctionOf<double> of_double;
};

// Emits a host instruction that calls `function` for each matrix of the `inputs`: floats or complex
// numbers of one type, whose leading axes broadcast. Each result has those axes, then its entry of
// `results`. The function must give a matrix with as many elements for each.
absl::StatusOr<std::vector<Value>> PerMatrix(OpContext& op, std::vector<Value> inputs,
                                             const std::vector<Shape>& results,
                                             const MatrixFunction& function);

}  // namespace berth::linalg
