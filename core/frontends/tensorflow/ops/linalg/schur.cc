// What follows from the Schur form. The square root is that of Bjorck and Hammarling (1983):
// Eigen's own gives NaN for many singular matrices, such as the covariance of few samples.
#include <eigen3/Eigen/Eigenvalues>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"

namespace berth::linalg {
namespace {

// Replaces an upper triangle by its root. Eigenvalues up to `negligible` count as zero.
void TakeRoot(Eigen::MatrixXcd& t, double negligible) {
  for (Eigen::Index j = 0; j < t.cols(); ++j) {
    t(j, j) = std::abs(t(j, j)) <= negligible ? 0 : std::sqrt(t(j, j));
    for (Eigen::Index i = j - 1; i >= 0; --i) {
      const std::complex<double> divisor = t(i, i) + t(j, j);
      t(i, j) = divisor == 0.0 && std::abs(t(i, j)) <= negligible ? 0 : t(i, j) / divisor;
      t.col(j).head(i) -= t(i, j) * t.col(i).head(i);
    }
  }
}

}  // namespace

Matrix SquareRoot(const Matrix& a) {
  const double norm = a.norm();
  if (!std::isfinite(norm)) return NotNumbers(a.rows(), a.cols());
  const Eigen::ComplexSchur<Matrix> schur(a);
  Eigen::MatrixXcd t = schur.matrixT();
  TakeRoot(t, std::numeric_limits<double>::epsilon() * norm * static_cast<double>(a.rows()));
  const Eigen::MatrixXcd left = schur.matrixU() * t;
  const Eigen::MatrixXcd right = schur.matrixU().adjoint();
  const Eigen::MatrixXcd root = left * right;
  // Rounding errors in the matrix become errors of their square root's size.
  const bool is_real = schur.info() == Eigen::Success && root.real().allFinite() &&
                       root.imag().cwiseAbs().maxCoeff() <= 1e-6 * std::sqrt(norm);
  return is_real ? Matrix(root.real()) : NotNumbers(a.rows(), a.cols());
}

Results Eigenvalues(const Matrix& real, const Matrix& imaginary) {
  if (!real.allFinite() || !imaginary.allFinite())
    return absl::InvalidArgumentError("the matrix is not finite");
  Eigen::MatrixXcd a(real.rows(), real.cols());
  a.real() = real;
  a.imag() = imaginary;
  const Eigen::ComplexEigenSolver<Eigen::MatrixXcd> eigen(a);
  if (eigen.info() != Eigen::Success) {
    return absl::InvalidArgumentError(
        "Eigen decomposition was not successful. The input might not be valid.");
  }
  return Matrices{eigen.eigenvalues().real(), eigen.eigenvalues().imag(),
                  eigen.eigenvectors().real(), eigen.eigenvectors().imag()};
}

}  // namespace berth::linalg
