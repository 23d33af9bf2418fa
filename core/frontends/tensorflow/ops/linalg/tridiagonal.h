#pragma once

#include <optional>

#include "core/frontends/tensorflow/ops/linalg/matrix.h"

namespace berth::linalg {

// The x for which a x = `b`, by elimination with partial pivoting, unless a is singular. The rows
// of `bands` are the superdiagonal, the diagonal and the subdiagonal of a, aligned with its rows.
std::optional<Matrix> SolveTridiagonal(const Matrix& bands, Matrix b);

}  // namespace berth::linalg
