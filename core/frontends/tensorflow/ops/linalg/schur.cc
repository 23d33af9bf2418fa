// What follows from the Schur form. The square root is that of Bjorck and Hammarling (1983):
// Eigen's own gives NaN for many singular matrices, such as the covariance of few samples. The
// logarithm takes such roots until a series converges.
#include <eigen3/Eigen/Eigenvalues>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"

namespace berth::linalg {
namespace {

// Replaces an upper triangle by its root. Eigenvalues up to `negligible` count as zero.
void TakeRoot(Matrix<Complex>& t, double negligible) {
  for (Eigen::Index j = 0; j < t.cols(); ++j) {
    t(j, j) = std::abs(t(j, j)) <= negligible ? 0 : std::sqrt(t(j, j));
    for (Eigen::Index i = j - 1; i >= 0; --i) {
      const Complex divisor = t(i, i) + t(j, j);
      t(i, j) = divisor == 0.0 && std::abs(t(i, j)) <= negligible ? 0 : t(i, j) / divisor;
      t.col(j).head(i) -= t(i, j) * t.col(i).head(i);
    }
  }
}

Matrix<Complex> InBasis(const Matrix<Complex>& u, const Matrix<Complex>& t) {
  const Matrix<Complex> left = u * t;
  const Matrix<Complex> right = u.adjoint();
  return left * right;
}

}  // namespace

Matrix<Complex> SquareRoot(const Matrix<Complex>& a, bool must_be_real) {
  const double norm = a.norm();
  if (!std::isfinite(norm)) return NotNumbers<Complex>(a.rows(), a.cols());
  const Eigen::ComplexSchur<Matrix<Complex>> schur(a);
  Matrix<Complex> t = schur.matrixT();
  TakeRoot(t, std::numeric_limits<double>::epsilon() * norm * static_cast<double>(a.rows()));
  const Matrix<Complex> root = InBasis(schur.matrixU(), t);
  // Rounding errors in the matrix become errors of their square root's size.
  const bool is_sound =
      schur.info() == Eigen::Success && root.allFinite() &&
      (!must_be_real || root.imag().cwiseAbs().maxCoeff() <= 1e-6 * std::sqrt(norm));
  return is_sound ? root : NotNumbers<Complex>(a.rows(), a.cols());
}

Matrix<Complex> Logarithm(const Matrix<Complex>& a) {
  constexpr int kMostRoots = 64;
  constexpr int kLastPower = 19;  // Enough for float64, within a quarter of the identity.
  if (!a.allFinite()) return NotNumbers<Complex>(a.rows(), a.cols());
  const Eigen::ComplexSchur<Matrix<Complex>> schur(a);
  const Matrix<Complex> identity = Matrix<Complex>::Identity(a.rows(), a.cols());
  Matrix<Complex> t = schur.matrixT();
  int roots = 0;
  for (; roots < kMostRoots && (t - identity).norm() > 0.25; ++roots) TakeRoot(t, 0);
  if (schur.info() != Eigen::Success || roots == kMostRoots) {
    return NotNumbers<Complex>(a.rows(), a.cols());
  }
  // log(t) = 2 atanh(z)
  const Matrix<Complex> z =
      Direct<Complex>::SolveTriangular(t + identity, /*lower=*/false, t - identity);
  const Matrix<Complex> square = z * z;
  Matrix<Complex> power = z;
  Matrix<Complex> sum = z;
  for (int exponent = 3; exponent <= kLastPower; exponent += 2) {
    power = power * square;
    sum += power / exponent;
  }
  return InBasis(schur.matrixU(), sum * std::ldexp(2.0, roots));
}

Results<Complex> Eigenvalues(const Matrix<Complex>& a) {
  if (!a.allFinite()) return absl::InvalidArgumentError("the matrix is not finite");
  const Eigen::ComplexEigenSolver<Matrix<Complex>> eigen(a);
  if (eigen.info() != Eigen::Success) {
    return absl::InvalidArgumentError(
        "Eigen decomposition was not successful. The input might not be valid.");
  }
  return Matrices<Complex>{eigen.eigenvalues(), eigen.eigenvectors()};
}

}  // namespace berth::linalg
