// What the linear algebra ops compute for one matrix. The results are in the order of an op's.
#pragma once

#include <eigen3/Eigen/Core>
#include <vector>

#include "absl/status/statusor.h"

namespace berth::linalg {

using Matrix = Eigen::MatrixXd;
using Matrices = std::vector<Matrix>;
using Results = absl::StatusOr<Matrices>;

// How many vectors to give for a matrix [m, n]: none, min(m, n), or a whole basis.
enum class Vectors : uint8_t { kNone, kThin, kFull };

// In direct.cc.

// The x for which `a` x = `b`, given that only one triangle of `a` counts.
Matrix SolveTriangular(const Matrix& a, bool lower, Matrix b);

// Reads the lower triangle.
Results Cholesky(const Matrix& a);

// Both factors in one matrix, and the order of the rows.
Results FactorLu(const Matrix& a);
Results SolveByLu(const Matrix& a, const Matrix& b);

// The determinant's sign, which is 0 if it is singular, and the logarithm of its magnitude.
std::pair<double, double> SignedLogDeterminant(const Matrix& a);

// q and r, with the signs that Householder's reflections give.
Matrices FactorQr(const Matrix& a, Vectors vectors);

// The rows of `bands` are the superdiagonal, the diagonal and the subdiagonal, aligned with the
// matrix's rows. It pivots.
Results SolveTridiagonal(const Matrix& bands, Matrix b);

// In spectral.cc. All is NaN if an element of `a` is not finite.

// The singular values, greatest first, and the left and the right vectors.
Matrices SingularValues(const Matrix& a, Vectors vectors);

// The eigenvalues, least first, and the vectors of the symmetric matrix whose lower triangle this
// is.
Matrices SymmetricEigenvalues(const Matrix& a, Vectors vectors);

// The shortest x that minimizes |a x - b|^2 + ridge |x|^2. Singular values below `precision` times
// the greatest count as zero.
Matrix LeastSquares(const Matrix& a, const Matrix& b, double ridge, double precision);

// In schur.cc.

// The principal square root. All NaN if that is not real, as when an eigenvalue is negative.
Matrix SquareRoot(const Matrix& a);

// The eigenvalues and vectors of any square matrix, as real and imaginary parts: four results.
Results Eigenvalues(const Matrix& real, const Matrix& imaginary);

inline Matrix NotNumbers(Eigen::Index rows, Eigen::Index columns) {
  return Matrix::Constant(rows, columns, std::numeric_limits<double>::quiet_NaN());
}

}  // namespace berth::linalg
