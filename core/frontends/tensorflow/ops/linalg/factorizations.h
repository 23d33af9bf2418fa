// What the linear algebra ops compute for one matrix. The results are in the order of an op's.
// The templates exist for float, double and Complex.
#pragma once

#include <complex>
#include <eigen3/Eigen/Core>
#include <vector>

#include "absl/status/statusor.h"

namespace berth::linalg {

using Complex = std::complex<double>;

template <typename S>
using Matrix = Eigen::Matrix<S, Eigen::Dynamic, Eigen::Dynamic>;
template <typename S>
using Matrices = std::vector<Matrix<S>>;
template <typename S>
using Results = absl::StatusOr<Matrices<S>>;

// How many vectors to give for a matrix [m, n]: none, min(m, n), or a whole basis.
enum class Vectors : uint8_t { kNone, kThin, kFull };

// In direct.cc.
template <typename S>
struct Direct {
  // The x for which `a` x = `b`, given that only one triangle of `a` counts.
  static Matrix<S> SolveTriangular(const Matrix<S>& a, bool lower, Matrix<S> b);

  // Reads the lower triangle.
  static Results<S> Cholesky(const Matrix<S>& a);

  // Both factors in one matrix, and the order of the rows.
  static Results<S> FactorLu(const Matrix<S>& a);
  static Results<S> SolveByLu(const Matrix<S>& a, const Matrix<S>& b);

  // The determinant's sign, which is 0 if it is singular, and the logarithm of its magnitude.
  static std::pair<S, double> SignedLogDeterminant(const Matrix<S>& a);

  // q and r, with the signs that Householder's reflections give.
  static Matrices<S> FactorQr(const Matrix<S>& a, Vectors vectors);

  // The rows of `bands` are the superdiagonal, the diagonal and the subdiagonal, aligned with the
  // matrix's rows. It pivots.
  static Results<S> SolveTridiagonal(const Matrix<S>& bands, Matrix<S> b);
};

// In spectral.cc. All is NaN if an element of `a` is not finite.
template <typename S>
struct Spectral {
  // The singular values, greatest first, and the left and the right vectors.
  static Matrices<S> SingularValues(const Matrix<S>& a, Vectors vectors);

  // The eigenvalues, least first, and the vectors of the self-adjoint matrix whose lower triangle
  // this is.
  static Matrices<S> SymmetricEigenvalues(const Matrix<S>& a, Vectors vectors);

  // The shortest x that minimizes |a x - b|^2 + ridge |x|^2. Singular values below `precision`
  // times the greatest count as zero.
  static Matrix<S> LeastSquares(const Matrix<S>& a, const Matrix<S>& b, double ridge,
                                double precision);
};

// In schur.cc.

// The principal square root. If it must be real and is not, as when an eigenvalue is negative, all
// is NaN.
Matrix<Complex> SquareRoot(const Matrix<Complex>& a, bool must_be_real);

// The principal logarithm. All is NaN if `a` is singular.
Matrix<Complex> Logarithm(const Matrix<Complex>& a);

// The eigenvalues and vectors of any square matrix.
Results<Complex> Eigenvalues(const Matrix<Complex>& a);

template <typename S>
Matrix<S> NotNumbers(Eigen::Index rows, Eigen::Index columns) {
  return Matrix<S>::Constant(rows, columns, S(std::numeric_limits<float>::quiet_NaN()));
}

}  // namespace berth::linalg
