#include <eigen3/Eigen/Cholesky>
#include <eigen3/Eigen/LU>
#include <eigen3/Eigen/QR>

#include "core/frontends/tensorflow/ops/linalg/factorizations.h"

namespace berth::linalg {
namespace {

template <typename S>
using Lu = Eigen::PartialPivLU<Matrix<S>>;

template <typename S>
absl::Status RequireInvertible(const Lu<S>& lu) {
  return (lu.matrixLU().diagonal().array() == S(0)).any()
             ? absl::InvalidArgumentError("Input matrix is not invertible.")
             : absl::OkStatus();
}

}  // namespace

template <typename S>
Matrix<S> Direct<S>::SolveTriangular(const Matrix<S>& a, bool lower, Matrix<S> b) {
  if (lower) {
    a.template triangularView<Eigen::Lower>().solveInPlace(b);
  } else {
    a.template triangularView<Eigen::Upper>().solveInPlace(b);
  }
  return b;
}

template <typename S>
Results<S> Direct<S>::Cholesky(const Matrix<S>& a) {
  const Eigen::LLT<Matrix<S>> factor(a);
  if (factor.info() == Eigen::Success) return Matrices<S>{factor.matrixL()};
  return absl::InvalidArgumentError(
      "Cholesky decomposition was not successful. The input is not positive definite; adding a "
      "small multiple of the identity may help");
}

template <typename S>
Results<S> Direct<S>::FactorLu(const Matrix<S>& a) {
  const Lu<S> lu(a);
  if (absl::Status invertible = RequireInvertible<S>(lu); !invertible.ok()) return invertible;
  const typename Lu<S>::PermutationType order = lu.permutationP().transpose();
  return Matrices<S>{lu.matrixLU(), order.indices().template cast<S>()};
}

template <typename S>
Results<S> Direct<S>::SolveByLu(const Matrix<S>& a, const Matrix<S>& b) {
  const Lu<S> lu(a);
  if (absl::Status invertible = RequireInvertible<S>(lu); !invertible.ok()) return invertible;
  return Matrices<S>{lu.solve(b)};
}

template <typename S>
std::pair<S, double> Direct<S>::SignedLogDeterminant(const Matrix<S>& a) {
  if (a.size() == 0) return {1, 0};
  const Lu<S> lu(a);
  S sign(static_cast<float>(lu.permutationP().determinant()));
  double logarithm = 0;
  for (const S pivot : lu.matrixLU().diagonal()) {
    sign *= Eigen::numext::sign(pivot);
    logarithm += std::log(static_cast<double>(std::abs(pivot)));
  }
  return {sign, logarithm};
}

template <typename S>
Matrices<S> Direct<S>::FactorQr(const Matrix<S>& a, Vectors vectors) {
  const Eigen::Index count = vectors == Vectors::kFull ? a.rows() : std::min(a.rows(), a.cols());
  Matrix<S> q = Matrix<S>::Identity(a.rows(), count);
  if (a.size() == 0) return {std::move(q), Matrix<S>(count, a.cols())};
  const Eigen::HouseholderQR<Matrix<S>> qr(a);
  q.applyOnTheLeft(qr.householderQ());
  return {std::move(q), qr.matrixQR().topRows(count).template triangularView<Eigen::Upper>()};
}

// Eigen has no solver for a band.
template <typename S>
Results<S> Direct<S>::SolveTridiagonal(const Matrix<S>& bands, Matrix<S> b) {
  using Band = std::array<S, 3>;  // A row from the column that is being eliminated on.
  const Eigen::Index n = b.rows();
  std::vector<Band> upper(n);
  if (n > 0) upper[0] = {bands(1, 0), bands(0, 0), 0};
  for (Eigen::Index i = 0; i + 1 < n; ++i) {
    Band next = {bands(2, i + 1), bands(1, i + 1), i + 2 < n ? bands(0, i + 1) : S(0)};
    if (std::abs(next[0]) > std::abs(upper[i][0])) {
      std::swap(next, upper[i]);
      b.row(i).swap(b.row(i + 1));
    }
    const S factor = next[0] / upper[i][0];
    upper[i + 1] = {next[1] - factor * upper[i][1], next[2] - factor * upper[i][2], 0};
    b.row(i + 1) -= factor * b.row(i);
  }
  for (Eigen::Index i = n - 1; i >= 0; --i) {
    if (upper[i][0] == S(0)) return absl::InvalidArgumentError("The matrix is not invertible.");
    for (int k = 1; k < 3 && i + k < n; ++k) b.row(i) -= upper[i][k] * b.row(i + k);
    b.row(i) /= upper[i][0];
  }
  return Matrices<S>{std::move(b)};
}

template struct Direct<float>;
template struct Direct<double>;
template struct Direct<Complex>;

}  // namespace berth::linalg
