#include <eigen3/Eigen/Cholesky>
#include <eigen3/Eigen/LU>
#include <eigen3/Eigen/QR>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"

namespace berth::linalg {
namespace {

using Lu = Eigen::PartialPivLU<Matrix>;

absl::Status RequireInvertible(const Lu& lu) {
  return (lu.matrixLU().diagonal().array() == 0).any()
             ? absl::InvalidArgumentError("Input matrix is not invertible.")
             : absl::OkStatus();
}

}  // namespace

Matrix SolveTriangular(const Matrix& a, bool lower, Matrix b) {
  if (lower) {
    a.triangularView<Eigen::Lower>().solveInPlace(b);
  } else {
    a.triangularView<Eigen::Upper>().solveInPlace(b);
  }
  return b;
}

Results Cholesky(const Matrix& a) {
  const Eigen::LLT<Matrix> factor(a);
  if (factor.info() == Eigen::Success) return Matrices{factor.matrixL()};
  return absl::InvalidArgumentError(
      "Cholesky decomposition was not successful. The input is not positive definite; adding a "
      "small multiple of the identity may help");
}

Results FactorLu(const Matrix& a) {
  const Lu lu(a);
  if (absl::Status invertible = RequireInvertible(lu); !invertible.ok()) return invertible;
  const Lu::PermutationType order = lu.permutationP().transpose();
  return Matrices{lu.matrixLU(), order.indices().cast<double>()};
}

Results SolveByLu(const Matrix& a, const Matrix& b) {
  const Lu lu(a);
  if (absl::Status invertible = RequireInvertible(lu); !invertible.ok()) return invertible;
  return Matrices{lu.solve(b)};
}

std::pair<double, double> SignedLogDeterminant(const Matrix& a) {
  if (a.size() == 0) return {1, 0};
  const Lu lu(a);
  const Eigen::ArrayXd pivots = lu.matrixLU().diagonal();
  return {static_cast<double>(lu.permutationP().determinant()) * pivots.sign().prod(),
          pivots.abs().log().sum()};
}

Matrices FactorQr(const Matrix& a, Vectors vectors) {
  const Eigen::Index count = vectors == Vectors::kFull ? a.rows() : std::min(a.rows(), a.cols());
  Matrix q = Matrix::Identity(a.rows(), count);
  if (a.size() == 0) return {std::move(q), Matrix(count, a.cols())};
  const Eigen::HouseholderQR<Matrix> qr(a);
  q.applyOnTheLeft(qr.householderQ());
  return {std::move(q), qr.matrixQR().topRows(count).triangularView<Eigen::Upper>()};
}

// Eigen has no solver for a band.
Results SolveTridiagonal(const Matrix& bands, Matrix b) {
  using Band = std::array<double, 3>;  // A row from the column that is being eliminated on.
  const Eigen::Index n = b.rows();
  std::vector<Band> upper(n);
  if (n > 0) upper[0] = {bands(1, 0), bands(0, 0), 0};
  for (Eigen::Index i = 0; i + 1 < n; ++i) {
    Band next = {bands(2, i + 1), bands(1, i + 1), i + 2 < n ? bands(0, i + 1) : 0};
    if (std::abs(next[0]) > std::abs(upper[i][0])) {
      std::swap(next, upper[i]);
      b.row(i).swap(b.row(i + 1));
    }
    const double factor = next[0] / upper[i][0];
    upper[i + 1] = {next[1] - factor * upper[i][1], next[2] - factor * upper[i][2], 0};
    b.row(i + 1) -= factor * b.row(i);
  }
  for (Eigen::Index i = n - 1; i >= 0; --i) {
    if (upper[i][0] == 0) return absl::InvalidArgumentError("The matrix is not invertible.");
    for (int k = 1; k < 3 && i + k < n; ++k) b.row(i) -= upper[i][k] * b.row(i + k);
    b.row(i) /= upper[i][0];
  }
  return Matrices{std::move(b)};
}

}  // namespace berth::linalg
