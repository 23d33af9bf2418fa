#pragma once

#include <cstdint>
#include <vector>

#include "core/frontends/tensorflow/ops/linalg/matrix.h"

// Factorizations by orthogonal matrices. Orthonormal vectors come as the rows of a matrix.

namespace berth::linalg {

// How many vectors to give for a matrix [m, n]: none, min(m, n), or a whole basis.
enum class Vectors : uint8_t { kNone, kThin, kFull };

// a = q' r, with the signs that Householder's reflections give.
struct Qr {
  Matrix q;
  Matrix r;
};
Qr FactorQr(const Matrix& a, Vectors vectors, const Stop& stop);

// a = left' diag(values) right. Everything is NaN if an element of `a` is not finite.
struct Spectrum {
  std::vector<double> values;
  Matrix left;
  Matrix right;
};

// The singular values, greatest first.
Spectrum SingularValues(const Matrix& a, Vectors vectors, const Stop& stop);

// The eigenvalues, least first, of the symmetric matrix whose lower triangle is in `a`. The vectors
// are in `right`.
Spectrum SymmetricEigenvalues(Matrix a, Vectors vectors, const Stop& stop);

}  // namespace berth::linalg
