#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/frontends/tensorflow/ops/linalg/matrix.h"

// Factorizations of square matrices into triangles, and the systems that they solve.

namespace berth::linalg {

enum class Triangle : uint8_t { kLower, kUnitLower, kUpper };

// The x for which `a` x = `b`, given that only `triangle` of `a` counts.
Matrix SolveTriangular(const Matrix& a, Triangle triangle, Matrix b, const Stop& stop);

// The lower l for which l l' = `a`, if `a` is positive definite. Reads the lower triangle.
std::optional<Matrix> Cholesky(const Matrix& a, const Stop& stop);

// Gaussian elimination with partial pivoting.
class Lu {
 public:
  Lu(Matrix a, const Stop& stop);

  // The unit lower and the upper factor in one matrix. Row i of their product is row order()[i].
  const Matrix& factors() const { return factors_; }
  const std::vector<int64_t>& order() const { return order_; }

  // Of the determinant. The sign is 0 if the matrix is singular.
  double Sign() const;
  double LogMagnitude() const;

  Matrix Solve(const Matrix& b, const Stop& stop) const;

 private:
  Matrix factors_;
  std::vector<int64_t> order_;
  bool odd_ = false;
};

}  // namespace berth::linalg
