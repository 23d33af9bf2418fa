#pragma once

#include "core/frontends/tensorflow/ops/linalg/matrix.h"

namespace berth::linalg {

// The principal square root of a square matrix, from its Schur form (Bjorck and Hammarling, 1983).
// All NaN if that is not real, as when an eigenvalue is negative.
Matrix SquareRoot(const Matrix& a, const Stop& stop);

}  // namespace berth::linalg
